import csv
import json
import re
import shutil
from collections import Counter
from pathlib import Path

import pytest

import photoray
from browsers import chromium
from photoray.catalog.export.files import export
from photoray.catalog.export.report import write_report
from photoray.catalog.export.xmp import CURRENT, WRITTEN, write_sidecars
from photoray.catalog.maintenance import forget
from photoray.catalog.photos.thumbnails import Thumbnails
from photoray.catalog.table.table import Table
from pictures import encoded, jpeg, picture
from programs import rows


@pytest.mark.slow
def test_objects_reach_every_kind_of_output(labelled, tmp_path):
    expected = {row["uri"]: row["objects"] for row in rows(labelled[1]).values()}
    for name in ("out.csv", "out.jsonl"):
        export(Table(str(labelled[1])), str(tmp_path / name))
    sheet = csv.DictReader((tmp_path / "out.csv").read_text().splitlines())
    lines = map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines())
    assert {row["uri"]: json.loads(row["objects"] or "null") for row in sheet} == expected
    assert {row["uri"]: row["objects"] for row in lines} == expected
    assert photoray.search("a cat", labelled[1], count=1)["objects"].to_pylist()[0][0]["name"] == "cat"


@pytest.mark.slow
def test_the_report_stands_alone_and_names_no_folder(photos, table, tmp_path):
    (photos / "000.jpg").rename(photos / "<script>alert(1)<.jpg")
    (photos / "junk.jpg").write_text("junk")
    photoray.score(photos, table)
    (photos / "003.jpg").unlink()
    write_report(Table(str(table)), str(tmp_path / "report.html"))
    shutil.rmtree(photos)
    assert str(tmp_path) not in (tmp_path / "report.html").read_text()
    with chromium() as browser:
        page, requests = browser.new_page(viewport={"width": 360, "height": 640}), []
        page.on("request", lambda request: requests.append(request.url))
        page.goto((tmp_path / "report.html").as_uri())
        titles = ["Distributions", "Best", "Where people look", "Most disputed", "Worst", "Labels", "Errors"]
        assert page.locator("h2").all_inner_texts() == titles
        shown = page.inner_text("body")
        assert all(text in shown for text in ("<script>alert(1)<.jpg", "not an image", "animal", "could not be read"))
        assert page.evaluate("[...document.images].filter(image => image.naturalWidth).length") == 5 * 3
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert [url for url in requests if not url.startswith("data:")] == [(tmp_path / "report.html").as_uri()]


def test_a_report_on_nothing_but_errors(tmp_path, table):
    (tmp_path / "junk.jpg").write_text("junk")
    with pytest.raises(photoray.PhotorayError):
        photoray.score(tmp_path / "junk.jpg", table)
    write_report(Table(str(table)), str(tmp_path / "report.html"))
    assert "not an image" in (tmp_path / "report.html").read_text()
    assert not len(photoray.search("anything", table)) and not list(write_sidecars(Table(str(table)), stars=True))


@pytest.mark.slow
def test_the_documented_recipes_run(archive, tmp_path, monkeypatch, capsys, local_ray):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(archive[1], "photoray.lance")
    export(Table("photoray.lance"), "photos.parquet")
    for page in ("finding.md", "hand-offs.md"):
        for code in re.findall(r"```python\n(.*?)```", (Path(__file__).parents[2] / "docs" / page).read_text(), re.S):
            exec(code, {})
            assert "ray.data" in code or "animal" in capsys.readouterr().out
    written = [
        row["uri"] for path in Path("shortlist").iterdir() for row in csv.DictReader(path.read_text().splitlines())
    ]
    assert sorted(written) == sorted(row["uri"] for row in rows(archive[1]).values() if row["aesthetic"] > 5)


@pytest.mark.slow
def test_photos_and_table_may_both_be_on_s3(bucket):
    for name, data in {"cat.jpg": jpeg(1), "cup.jpg": jpeg(2), "less.jpg": encoded(picture(2), quality=50)}.items():
        bucket.put_object(Key=f"photos/{name}", Body=data)
    photoray.score(f"{bucket.url}/photos", f"{bucket.url}/table.lance")
    table, cat = Table(f"{bucket.url}/table.lance"), f"{bucket.url}/photos/cat.jpg"
    [found] = photoray.search("a cat", table.uri, count=1).to_pylist()
    [group] = photoray.duplicates(table.uri)
    assert (found["uri"], group.others) == (cat, [f"{bucket.url}/photos/less.jpg"])
    assert [Counter(write_sidecars(table)) for _ in range(2)] == [{WRITTEN: 3}, {CURRENT: 3}]
    Thumbnails(table).thumbnail(found)
    kept = bucket.objects.filter(Prefix="table.lance/_photoray/thumbnails")
    assert len(list(kept.all())) == 1
    forget(table, [cat])
    assert list(kept.all()) == []
