"""An S3 Inventory report as a source."""

import gzip
import io
import json
from urllib.parse import quote_plus

import pyarrow as pa
import pyarrow.orc
import pyarrow.parquet
import pytest

from photoray import PhotorayError, score
from photoray.archive.sources.listing import Source
from pictures import jpeg
from programs import rows

CSV_FIELDS = "Bucket, Key, VersionId, IsLatest, IsDeleteMarker, Size, ETag"


def report(bucket, file_format="CSV", day="2026-05-01", fields=CSV_FIELDS):
    """Writes one for the prefix `photos`, as AWS does for a versioned bucket, and returns its manifest."""
    stored = bucket.objects.filter(Prefix="photos")
    records = [(found.key, True, False, found.size, found.e_tag.strip('"')) for found in stored]
    records += [("photos/deleted.jpg", False, False, 9, "0"), ("photos/deleted.jpg", True, True, None, None)]
    parts = []
    for number, part in enumerate((records[:1], records[1:])):
        body = io.BytesIO()
        if file_format == "CSV":
            cells = (
                [bucket.name, quote_plus(key, "/"), "v", *(json.dumps(v).strip('"') for v in rest)]
                for key, *rest in part
            )
            text = "".join(",".join(f'"{cell}"' for cell in line) + "\n" for line in cells).replace("null", "")
            body.write(gzip.compress(text.encode()))
        else:
            names = ["key", "is_latest", "is_delete_marker", "size", "e_tag"]
            writer = pyarrow.parquet if file_format == "Parquet" else pyarrow.orc
            writer.write_table(pa.table(list(map(list, zip(*part, strict=True))), names), body)
        parts.append({"key": f"inventory/daily/data/{day}-{number}"})
        bucket.put_object(Key=parts[-1]["key"], Body=body.getvalue())
    manifest = {
        "sourceBucket": bucket.name,
        "destinationBucket": f"arn:aws:s3:::{bucket.name}",
        "fileFormat": file_format,
        "fileSchema": fields,
        "files": parts,
    }
    bucket.put_object(Key=f"inventory/daily/{day}/manifest.json", Body=json.dumps(manifest))
    return f"{bucket.url}/inventory/daily/{day}/manifest.json"


@pytest.mark.parametrize("file_format", ["CSV", "Parquet", "ORC"])
def test_a_report_lists_what_the_bucket_itself_does(bucket, file_format):
    for name in ("a b+c%41.jpg", "写真.jpg", "a.xmp", "folder/"):
        bucket.put_object(Key=f"photos/{name}", Body=b"" if name.endswith("/") else jpeg(0))
    source = Source(report(bucket, file_format))
    assert sorted(source.photos()) == sorted(Source(f"{bucket.url}/photos").photos())
    assert source.skipped == {"sidecars": 1}


@pytest.mark.slow
def test_a_report_marks_photos_missing_but_undoes_nothing_that_is_newer(bucket, proxy, table):
    for number, name in enumerate(("same", "edited", "deleted later", "deleted before")):
        bucket.put_object(Key=f"photos/{name}.jpg", Body=jpeg(number))
    bucket.put_object(Key="elsewhere/outside.jpg", Body=jpeg(5))
    assert score([report(bucket), f"{bucket.url}/elsewhere"], table).scored == 5
    bucket.Object("photos/deleted before.jpg").delete()
    manifest = report(bucket, day="2026-05-02")
    assert score(manifest, table).missing == 1

    bucket.Object("photos/deleted later.jpg").delete()
    bucket.put_object(Key="photos/edited.jpg", Body=jpeg(6))
    bucket.put_object(Key="photos/newer.jpg", Body=jpeg(7))
    score(f"{bucket.url}/photos", table)
    before = rows(table)
    proxy.requests.clear()
    assert (score(manifest, table).processed, rows(table)) == (0, before)
    assert not [path for _, path in proxy.requests if "list-type" in path or "same" in path]


def test_a_report_that_is_not_whole_marks_nothing(bucket, table):
    for number in range(2):
        bucket.put_object(Key=f"photos/{number}.jpg", Body=jpeg(number))
    manifest = report(bucket)
    score(manifest, table)
    part = bucket.Object("inventory/daily/data/2026-05-01-1")
    part.put(Body=part.get()["Body"].read()[:-12])
    with pytest.raises(PhotorayError, match="2026-05-01-1"):
        score(manifest, table)
    part.delete()
    with pytest.raises(PhotorayError, match="does not exist"):
        score(manifest, table)
    with pytest.raises(PhotorayError, match="Size and ETag"):
        score(report(bucket, fields=CSV_FIELDS.replace("ETag", "StorageClass")), table)
    bucket.put_object(Key="manifest.json", Body=b"[]")
    with pytest.raises(PhotorayError, match="not the manifest of an S3 Inventory"):
        score(f"{bucket.url}/manifest.json", table)
    assert {row["status"] for row in rows(table).values()} == {"ok"}
