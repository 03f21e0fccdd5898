import io
import shutil
import tarfile

import numpy as np
import pytest
import rawpy
import skimage.data
from PIL import ExifTags, Image, ImageFilter

import photoray
from photoray.catalog.duplicates.neighbours import close_pairs
from photoray.catalog.photos.originals import Originals
from pictures import DATA, encoded, needs_data, sample


def shot(image, path, time=None, camera="Model One", quality=92):
    exif = Image.Exif()
    if time:
        clock, _, fraction = time.partition(".")
        exif[ExifTags.Base.Model] = camera
        exif.get_ifd(ExifTags.IFD.Exif).update({0x9003: f"2026:05:01 {clock}", 0x9291: fraction})
    image.save(path, quality=quality, exif=exif)


def trimmed(image, left, top, right=0.0, bottom=0.0):
    return image.crop((left * image.width, top * image.height, (1 - right) * image.width, (1 - bottom) * image.height))


def groups_of(table, **options):
    def name(uri):
        return uri.rpartition("/")[2].removesuffix(".jpg")

    return {name(g.keep): (g.kind, set(map(name, g.others)), g.reason) for g in photoray.duplicates(table, **options)}


@pytest.fixture(scope="module")
def shoebox(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shoebox")
    cat, cup, woman, rocket = map(sample, ("chelsea", "coffee", "astronaut", "rocket"))
    shot(cat, folder / "cat.jpg")
    shot(cat.resize((225, 150)), folder / "cat small.jpg")
    shot(cat, folder / "cat crushed.jpg", quality=25)
    shot(trimmed(cat, 0.06, 0.03, 0.02, 0.05), folder / "cat cropped.jpg")
    shot(sample("coins"), folder / "coins.jpg")
    shutil.copy(folder / "coins.jpg", folder / "coins (1).jpg")
    (folder / "c.jpg").symlink_to(folder / "coins.jpg")
    # The sharp frame is the only one with a soft background, so it is the least sharp over the whole picture.
    soft, face = woman.filter(ImageFilter.GaussianBlur(2)), (130, 30, 330, 260)
    missed, hit = woman.copy(), woman.filter(ImageFilter.GaussianBlur(1.2))
    missed.paste(soft.crop(face), face)
    hit.paste(woman.crop(face), face)
    for name, frame, time in (("missed", missed, "10:00:00.1"), ("hit", hit, "10:00:00.4"), ("soft", soft, "10:00:01")):
        shot(frame, folder / f"{name}.jpg", time)
    shot(hit.resize((256, 256)), folder / "hit small.jpg", "10:00:00.4")
    shot(rocket, folder / "glance aside.jpg", "10:00:01.5")
    shot(cup, folder / "cup.jpg", "11:00:00")
    shot(cup, folder / "cup later.jpg", "11:05:00")
    shot(cup, folder / "cup by a friend.jpg", "11:00:01", camera="Model Two")
    for side, view in zip(("left", "right"), skimage.data.stereo_motorcycle(), strict=False):
        shot(Image.fromarray(view), folder / f"{side}.jpg")
    shot(sample("camera"), folder / "loner.jpg")
    (folder / "junk.jpg").write_text("junk")
    photoray.score(folder, folder / "table.lance")
    return folder


@pytest.mark.slow
def test_copies_and_bursts_are_grouped_and_similar_scenes_are_not(shoebox, monkeypatch):
    before, reread, read = {path: path.read_bytes() for path in shoebox.glob("*.jpg")}, set(), Originals.read
    monkeypatch.setattr(Originals, "read", lambda self, uri, hash: reread.add(uri) or read(self, uri, hash))
    assert groups_of(shoebox / "table.lance") == {
        "cat": (
            "copies",
            {"cat small", "cat crushed", "cat cropped"},
            "others are cropped, more compressed, smaller",
        ),
        "coins": ("copies", {"coins (1)", "c"}, "the files are identical"),
        "hit": ("burst", {"missed", "soft", "hit small"}, "the sharpest where people look"),
    }
    assert not any(name in uri for name in ("loner", "coins", "glance", "later") for uri in reread)
    assert {path: path.read_bytes() for path in shoebox.glob("*.jpg")} == before


@pytest.mark.slow
def test_a_condition_narrows_what_is_compared(shoebox):
    assert list(groups_of(shoebox / "table.lance", where="uri LIKE '%/cat %'")) == ["cat crushed"]
    assert groups_of(shoebox / "table.lance", where="width < 0") == {}
    assert groups_of(shoebox / "table.lance", where="uri LIKE '%/loner%'") == {}


@pytest.mark.slow
def test_a_gone_file_is_never_kept_and_a_changed_one_is_never_listed(photos, table):
    shutil.copy(photos / "000.jpg", photos / "twin.jpg")
    shutil.copy(photos / "001.jpg", photos / "overwritten.jpg")
    Image.open(photos / "002.jpg").save(photos / "lesser.jpg", quality=70)
    photoray.score(photos, table)
    shutil.copy(photos / "003.jpg", photos / "overwritten.jpg")
    (photos / "000.jpg").unlink()
    (photos / "002.jpg").unlink()
    assert groups_of(table) == {
        "twin": ("copies", {"000"}, "the files are identical"),
        "lesser": ("copies", {"002"}, "still as it was scored"),
    }
    shutil.rmtree(photos)
    assert all("from the table alone" in reason for *_, reason in groups_of(table).values())


@pytest.mark.slow
def test_groups_do_not_chain_in_space_or_time(tmp_path, table):
    with tarfile.open(tmp_path / "pan.tar", "w") as tar:
        for step in range(13):
            data = encoded(trimmed(sample("coffee"), step / 24, 0, (12 - step) / 24), quality=95)
            member = tarfile.TarInfo(f"{step}.jpg")
            member.size = len(data)
            tar.addfile(member, io.BytesIO(data))
    for second in range(100, 160, 2):
        shot(sample("rocket").reduce(2), tmp_path / f"{second}.jpg", f"10:00:{second - 100:02}")
    photoray.score(tmp_path, table)
    spans = {"copies": [], "burst": []}
    for keep, (kind, others, reason) in groups_of(table).items():
        spans[kind].append(np.ptp([int(name) for name in (keep, *others)]))
        assert "table alone" not in reason
    assert 0 < max(spans["copies"]) <= 4 and 0 < max(spans["burst"]) <= 20


@needs_data
@pytest.mark.slow
def test_a_raw_file_is_kept_over_its_jpeg(tmp_path, table):
    with rawpy.imread(str(shutil.copy(DATA / "formats/raw_canon.dng", tmp_path / "IMG_1.dng"))) as raw:
        developed = Image.fromarray(raw.postprocess(use_camera_wb=True, bright=1.3))
    developed.rotate(2).save(tmp_path / "IMG_1.jpg")
    photoray.score(tmp_path, table)
    assert groups_of(table) == {"IMG_1.dng": ("copies", {"IMG_1"}, "the RAW original")}


@pytest.mark.slow
def test_close_pairs_are_found_across_cells():
    random = np.random.default_rng(0)
    vectors = random.standard_normal((24_000, 48))
    vectors[12_000:13_000] = vectors[:1000] + 0.2 * random.standard_normal((1000, 48))
    vectors[-300:] = vectors[-1]
    pairs = close_pairs(vectors, 0.9)
    assert (np.diff(pairs[pairs[:, 0] < 1000]) == 12_000).sum() >= 990
    assert set(pairs[pairs[:, 0] >= 1000].ravel()) == set(range(23_700, 24_000))
    assert len(pairs) < 1000 + 300 * 16 * 4
