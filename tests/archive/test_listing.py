import json
import os
import tarfile

import fsspec
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from photoray.archive.sources.listing import Source
from photoray.archive.sources.shards import ShardIndex
from photoray.errors import PhotorayError
from pictures import fill, jpeg

ODD_NAMES = [
    "_DSC0001.JPG",
    "a b.jpeg",
    "100%.jpg",
    "%41.jpg",
    "#1?.png",
    'it\'s "so".jpg',
    "写真 фото.HEIC",
    "[1].jpg",
]


def names(source, **options):
    return sorted(photo.uri.rpartition("/")[2] for photo in Source(str(source)).photos(**options))


def make_shard(path, photos):
    with tarfile.open(path, "w") as tar:
        for photo in sorted(photos.iterdir()):
            tar.add(photo, f"./{photo.name}")
    return path


def test_odd_names_are_listed_and_other_files_counted(tmp_path):
    others = ["a.xmp", "a.MOV", "._a.jpg", ".thumbnails/a.jpg", "@eaDir/a.jpg/thumb.jpg", "Thumbs.db", "README"]
    for name in [*ODD_NAMES, "no-extension", *others]:
        (tmp_path / name).parent.mkdir(exist_ok=True, parents=True)
        (tmp_path / name).write_bytes(b"text" if name == "README" else jpeg(0))
    source = Source(str(tmp_path))
    photos = list(source.photos())
    assert sorted(photo.uri for photo in photos) == sorted(
        f"{tmp_path}/{name}" for name in [*ODD_NAMES, "no-extension"]
    )
    assert source.skipped == {"sidecars": 1, "videos": 1, "hidden files and caches": 3, "other files": 2}


def test_a_name_that_is_not_utf8_can_still_be_read(tmp_path):
    (tmp_path / os.fsdecode(b"caf\xe9.jpg")).write_bytes(jpeg(0))
    (photo,) = Source(str(tmp_path)).photos()
    assert photo.uri.endswith("caf%E9.jpg")
    assert photo.read() == jpeg(0)


def test_every_spelling_of_a_folder_gives_the_same_uris(photos, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "link").symlink_to(photos)
    (photos / "loop").symlink_to(photos)
    spellings = [
        "photos",
        "./photos/",
        "photos/../photos",
        "link",
        photos.as_uri(),
        "link/*.jpg",
        "pho*",
        "photos/00[0-3].*",
    ]
    assert len({tuple(sorted(photo.uri for photo in Source(spelling).photos())) for spelling in spellings}) == 1


def test_a_folder_with_brackets_in_its_name_is_no_glob(tmp_path):
    assert names(fill(tmp_path / "[2020] trip", 1)) == ["000.jpg"]


@pytest.mark.parametrize(
    ("source", "message"), [("nowhere", "does not exist"), ("", "No photos"), ("*.png", "No photos")]
)
def test_a_missing_or_empty_source_is_an_error(tmp_path, source, message):
    with pytest.raises(PhotorayError, match=message):
        names(tmp_path / source)


def test_shard_members_are_read_by_range_and_their_places_remembered(photos, tmp_path):
    (photos / "000.json").write_text("{}")
    shard, index = make_shard(tmp_path / "a-01.tar", photos), ShardIndex(str(tmp_path / "index"), writable=True)
    listed = list(Source(f"{tmp_path}/a-{{01..01}}.tar").photos(index))
    assert [(photo.uri, photo.read()) for photo in listed] == [(f"{shard}/{n:03}.jpg", jpeg(n)) for n in range(4)]
    stamp = shard.stat()
    shard.write_bytes(bytes(stamp.st_size))
    os.utime(shard, ns=(stamp.st_atime_ns, stamp.st_mtime_ns))
    assert list(Source(str(shard)).photos(index)) == listed


def test_a_truncated_shard_gives_its_whole_members_and_an_error(photos, tmp_path):
    shard = make_shard(tmp_path / "a.tar", photos)
    shard.write_bytes(shard.read_bytes()[: len(jpeg(0)) + 5000])
    source = Source(str(shard))
    listed = list(source.photos())
    assert listed[0].read() == jpeg(0)
    assert "truncated" in listed[-1].problem
    assert source.gaps.unreadable == [str(shard)]


MANIFESTS = {
    "plain.csv": b"id,path\n007,photos/000.jpg\nx,photos/001.jpg\n",
    "excel.csv": "Photo list;\r\n;\r\nFile Name;ID\r\nphotos/000.jpg ; 007\r\n;\r\nphotos/001.jpg;x\r\n".encode(
        "utf-8-sig"
    ),
    "unicode.TSV": "URI\tId\r\n./photos/000.jpg\t007\r\nphotos/001.jpg\tx".encode("utf-16"),
    "lines.jsonl": "\n".join(
        json.dumps({"uri": f"photos/00{n}.jpg", "id": i}) for n, i in enumerate(["007", "x"])
    ).encode(),
    "windows.csv": b"id,path\r\n007,photos\\000.jpg\r\nx,.\\photos\\001.jpg\r\n",
    "table.parquet": None,
}


@pytest.mark.parametrize("name", MANIFESTS)
def test_manifests_carry_their_ids(photos, tmp_path, name):
    if MANIFESTS[name]:
        (tmp_path / name).write_bytes(MANIFESTS[name])
    else:
        pq.write_table(
            pa.table({"url": [f"{photos}/000.jpg", f"{photos}/001.jpg"], "id": ["007", "x"]}), tmp_path / name
        )
    listed = [(photo.uri, photo.id, photo.problem) for photo in Source(str(tmp_path / name)).photos()]
    assert listed == [(f"{photos}/000.jpg", "007", None), (f"{photos}/001.jpg", "x", None)]


def test_a_text_manifest_reports_what_it_names_in_vain(photos, tmp_path):
    (tmp_path / "list.txt").write_text(f'# mine\n\n"{photos}/000.jpg"\r\nphotos/gone.jpg\n')
    assert [photo.problem for photo in Source(str(tmp_path / "list.txt")).photos()] == [None, "there is no such file"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\n1,2\n", "no column that names the photos"),
        ("path,id\na,b.jpg,1\n", "line 2"),
        ('path\n"a.jpg\nb.jpg\n', "quotes"),
    ],
)
def test_an_ambiguous_manifest_names_the_cause(tmp_path, text, message):
    (tmp_path / "list.csv").write_text(text)
    with pytest.raises(PhotorayError, match=message):
        names(tmp_path / "list.csv")


def test_other_fsspec_urls_are_listed_and_read():
    fsspec.filesystem("memory").pipe_file("/trip/day 1/a.jpg", jpeg(0))
    for source in ("memory://trip", "memory://trip/**/*.jpg"):
        (photo,) = Source(source).photos()
        assert (photo.uri, photo.read()) == ("memory://trip/day 1/a.jpg", jpeg(0))


def test_s3_listings_page_and_keep_odd_names(bucket):
    keys = [f"p/{name}" for name in [*ODD_NAMES, "a+b.jpg", *(f"{n}.jpg" for n in range(7))]]
    for key in [*keys, "p/folder/", "p2/other.jpg"]:
        bucket.put_object(Key=key, Body=b"" if key.endswith("/") else key.encode())
    source = Source(f"{bucket.url}/p/")
    assert sorted(photo.read().decode() for photo in source.photos()) == sorted(keys)
    assert len(list(source._store._objects(source.name, page_size=3))) == len(keys) + 1
    assert names(f"{bucket.url}/p/[0-1].jpg") == ["0.jpg", "1.jpg"]


def test_links_hide_no_photos_and_expose_no_caches(photos, tmp_path):
    (photos / "loop.jpg").symlink_to(photos / "loop.jpg")
    (photos / "nas").symlink_to(fill(tmp_path / ".nas", 1, start=4))
    fill(tmp_path / ".nas/@eaDir", 1, start=5)
    assert names(photos) == [f"00{number}.jpg" for number in range(5)]
