import io
import json
import os
import socket
import tarfile
import tracemalloc

import fsspec
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from photoray.archive.sources.listed import Listed, locate
from photoray.archive.sources.listing import Source
from photoray.archive.sources.manifests import read_manifest
from photoray.archive.sources.shards import ShardIndex
from photoray.archive.storage import canonical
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


def test_s3_listings_page_and_keep_odd_names(bucket, monkeypatch):
    monkeypatch.setattr("photoray.archive.storage.s3._PAGE_SIZE", 3)
    keys = [f"p/{name}" for name in [*ODD_NAMES, "a+b.jpg", *(f"{n}.jpg" for n in range(7))]]
    for key in [*keys, "p/folder/", "p2/other.jpg"]:
        bucket.put_object(Key=key, Body=b"" if key.endswith("/") else key.encode())
    source = Source(f"{bucket.url}/p/")
    assert sorted(photo.read().decode() for photo in source.photos()) == sorted(keys)
    assert names(f"{bucket.url}/p/[0-1].jpg") == ["0.jpg", "1.jpg"]


def test_links_hide_no_photos_and_expose_no_caches(photos, tmp_path):
    (photos / "loop.jpg").symlink_to(photos / "loop.jpg")
    (photos / "nas").symlink_to(fill(tmp_path / ".nas", 1, start=4))
    fill(tmp_path / ".nas/@eaDir", 1, start=5)
    assert names(photos) == [f"00{number}.jpg" for number in range(5)]


def odd_shard(path):
    """Returns each member's bytes, by the name that it should get."""
    files = {
        os.fsdecode(b"caf\xe9.jpg"): b"1",
        os.fsdecode(b"caf\xe8.jpg"): b"2",
        "caf%E9.jpg": b"3",
        "day/a b.jpg": b"4",
        "../up.jpg": b"5",
    }
    links = [
        ("hard.jpg", tarfile.LNKTYPE, "day/a b.jpg"),
        ("day/soft.jpg", tarfile.SYMTYPE, "../later.jpg"),
        ("later.jpg", tarfile.SYMTYPE, "caf\udce8.jpg"),
        ("broken.jpg", tarfile.SYMTYPE, "nowhere.jpg"),
        ("loop.jpg", tarfile.SYMTYPE, "loop.jpg"),
    ]
    with tarfile.open(path, "w", format=tarfile.GNU_FORMAT) as tar:
        for name, data in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(data)
            tar.addfile(entry, io.BytesIO(data))
        for name, kind, target in links:
            entry = tarfile.TarInfo(name)
            entry.type, entry.linkname = kind, target
            tar.addfile(entry)
    linked = {"hard.jpg": b"4", "day/soft.jpg": b"2", "later.jpg": b"2"}
    return {
        "caf%25E9.jpg": b"1",
        "caf%E8.jpg": b"2",
        "caf%E9.jpg": b"3",
        "day/a b.jpg": b"4",
        "../up.jpg": b"5",
    } | linked


def test_odd_names_and_links_in_a_shard_each_get_their_bytes(tmp_path):
    expected, source = odd_shard(tmp_path / "a.tar"), Source(str(tmp_path))
    assert {photo.uri.partition("a.tar/")[2]: photo.read() for photo in source.photos()} == expected
    assert source.skipped == {"broken links and sparse files": 2}


@pytest.mark.parametrize("name", ["a.tar", "folder.tar/A.TAR", "caf\udce9.tar", "link.tar"])
def test_every_listed_uri_opens_however_it_is_given(tmp_path, name):
    shard = tmp_path / "shards" / name
    shard.parent.mkdir(parents=True)
    if name == "link.tar":
        shard.symlink_to(tmp_path / "blob")
    odd_shard(shard)
    listed = list(Source(str(tmp_path / "shards")).photos())
    (tmp_path / "list.txt").write_text("\n".join(photo.uri for photo in listed))
    assert list(Source(str(tmp_path / "list.txt")).photos()) == listed
    for photo in listed:
        assert [locate(canonical(photo.uri))] == list(Source(photo.uri).photos()) == [photo]
        assert Listed(photo.uri, photo.size, "").read() == photo.read()
    assert locate(canonical(f"{shard}/absent.jpg")).problem == "there is no such file"


def test_the_scorer_reads_a_member_of_a_shard(scorer, photos, tmp_path):
    member, plain = scorer.score([make_shard(tmp_path / "a.tar", photos) / "001.jpg", photos / "001.jpg"])
    assert (member.status, member.aesthetic) == ("ok", plain.aesthetic)


def test_a_table_inside_a_source_is_never_listed(tmp_path):
    files = ["a.jpg", "_versions/b.jpg", "scores/_photoray/thumbnails/c.jpg", "scores/_versions/1.manifest"]
    for name in files:
        fsspec.filesystem("file", auto_mkdir=True).pipe_file(str(tmp_path / name), jpeg(0))
        fsspec.filesystem("memory").pipe_file(f"/with-table/{name}", jpeg(0))
    for source in (tmp_path, tmp_path / "**/*.jpg", "memory://with-table"):
        assert names(source) == ["a.jpg", "b.jpg"]


def test_a_refused_connection_is_not_taken_for_an_absent_file():
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unheard.getsockname()[1]}/a.jpg"
        assert locate(url).problem == "cannot be read: the connection was refused"
        with pytest.raises(PhotorayError, match="refused"):
            Listed(url, 1, "").read()
        with pytest.raises(PhotorayError, match="refused"):
            Source(url)


@pytest.mark.parametrize("name", ["list.txt", "list.csv", "list.jsonl"])
@pytest.mark.parametrize("length", [200_000, 200_000_000])
def test_an_endless_line_in_a_manifest_gets_a_short_error(tmp_path, name, length):
    with (tmp_path / name).open("wb") as file:
        file.write(b"path\n" if name == "list.csv" else b"")
        file.write(b"a/" * 100_000)
        file.truncate(length)
    with pytest.raises(PhotorayError, match=name) as raised:
        names(tmp_path / name)
    assert len(str(raised.value)) < 400


@pytest.mark.parametrize("name", ["list.txt", "list.csv"])
def test_a_long_manifest_is_streamed_and_may_turn_out_to_be_from_windows(tmp_path, name):
    lines = ["path", *(f"memory://photos/{number:0500}.jpg" for number in range(10_000)), "memory://café.jpg"]
    (tmp_path / name).write_bytes("\n".join(lines).encode("cp1252"))
    canonical(lines[1])  # imports fsspec
    tracemalloc.start()
    for last, _ in read_manifest(str(tmp_path / name)):  # noqa: B007
        pass
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert last == "memory://café.jpg" and peak < 1_000_000
