"""Jobs that choose different models for one table at the same time."""

import lance
import pytest

import photoray
from photoray.catalog.config import load_config, save_config
from photoray.catalog.queries.status import status
from photoray.catalog.table.table import Table
from pictures import fill
from programs import rows


def vocabulary(folder, name, classes="day, night"):
    (path := folder / f"{name}.yaml").write_text(f"{name}: {{classes: [{classes}], threshold: 0.01}}")
    return path


@pytest.mark.slow
def test_a_vocabulary_chosen_during_another_job_covers_that_jobs_photos_too(photos, table, tmp_path):
    photoray.score(photos, table)
    pending = [vocabulary(tmp_path, "second")]

    def another_job(summary):
        if pending:
            photoray.relabel(table, vocabulary=pending.pop())

    photoray.score(fill(photos, 2, start=4), table, vocabulary=vocabulary(tmp_path, "first"), watch=another_job)
    assert not pending and list(load_config(Table(str(table))).models) == ["first", "second"]
    assert all(row["fingerprint_first"] and row["fingerprint_second"] for row in rows(table).values())
    assert status(Table(str(table))).stale == {}


@pytest.mark.slow
def test_of_choices_made_at_once_all_hold_or_the_later_is_refused(photos, table, tmp_path):
    photoray.score(photos, table)
    scored = Table(str(table))
    previous = load_config(scored)
    for name in ("first", "second"):
        save_config(scored, previous.choosing(vocabulary=vocabulary(tmp_path, name)), previous)
    with pytest.raises(photoray.PhotorayError, match="different choice for 'first'"):
        save_config(scored, previous.choosing(vocabulary=vocabulary(tmp_path, "first", "cat, dog")), previous)
    assert status(scored).stale == {"first": 4, "second": 4}


@pytest.mark.slow
def test_status_names_a_column_that_no_model_fills(photos, table, tmp_path):
    photoray.score(photos, table, vocabulary=vocabulary(tmp_path, "lost"))
    lance.dataset(table).update_metadata({"photoray.settings.models.lost": None})
    photoray.score(fill(photos, 2, start=4), table)
    assert status(Table(str(table))).unmaintained == {"lost": 2}
