from datetime import datetime

import lance
import pyarrow as pa
import pytest

from photoray.catalog.queries.conditions import scanner
from photoray.errors import UsageError

TRICKY = """ "subject" = taken_at > '2020-05-01' """


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    rows = {
        "uri": ["a", "b", "c"],
        "subject": ["animal", "uri", TRICKY],
        "taken_at": [datetime(2020, 5, 1, 9), datetime(2020, 5, 31, 18, 30), None],
    }
    return lance.write_dataset(pa.table(rows), tmp_path_factory.mktemp("conditions"))


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        (""" "subject" = 'animal' """, "a"),
        (""" lower("subject") NOT IN ("animal") AND "taken_at" IS NOT NULL """, "b"),
        (""" subject = "uri" """, "b"),
        ("subject = '{}'".format(TRICKY.replace("'", "''")), "c"),
        ("taken_at = '2020-05-01'", "a"),
        ("taken_at > '2020-05-01'", "b"),
        ("taken_at between '2020-05-01' and '2020-05-31'", "ab"),
        (""" "taken_at"<"2020-05-31T18:00" """, "a"),
        ("taken_at >= '2020-05-31 18:30:00' OR taken_at < timestamp '2020-05-02'", "ab"),
    ],
)
def test_conditions_mean_what_people_expect(dataset, where, expected):
    assert "".join(scanner(dataset, ["uri"], where).to_table()["uri"].to_pylist()) == expected


@pytest.mark.parametrize(
    ("where", "message"),
    [
        (""" "subjet" != "animal" """, "no column subjet"),
        ("subject = animal", "single quotes"),
        ("light = 'backlight'", "photoray label"),
        ("taken_at > '2020-13-01'", "2020-13-01"),
    ],
)
def test_mistakes_name_their_cause(dataset, where, message):
    with pytest.raises(UsageError, match=message):
        scanner(dataset, ["uri"], where)
