import functools
import io

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageFilter, ImageOps
from scipy.ndimage import uniform_filter1d

import photoray
from photoray import Scorer, View
from photoray.archive.decoding import decode as decoding
from photoray.archive.decoding.decode import decode
from photoray.catalog.duplicates.sharpness import stored_sharpness
from photoray.models import heads
from photoray.models.detail import flaws
from photoray.models.detail.grid import Detail
from photoray.models.model import Model, shipped
from photoray.stages import presets
from photoray.stages.config import Config
from photoray.stages.scores.detail import FineDetail
from pictures import DATA, encoded, needs_data, sample


@functools.cache
def large():
    """As large as a camera's photo, and crisp to the pixel: a mosaic of small ones."""
    mosaic = Image.new("RGB", (2000, 1500))
    for index in range(25):
        tile = sample(("astronaut", "coffee", "motorcycle_left")[index % 3]).crop((60, 30, 460, 330))
        mosaic.paste(tile, (index % 5 * 400, index // 5 * 300))
    return mosaic


def from_values(values):
    return Image.fromarray(values.clip(0, 255).astype(np.uint8))


SPOILERS = {
    "soft": lambda image: image.filter(ImageFilter.GaussianBlur(3)),
    "shaken": lambda image: Image.fromarray(uniform_filter1d(np.asarray(image), 13, axis=1)),
    "noisy": lambda image: from_values(np.random.default_rng(0).normal(np.asarray(image), 12)),
    "compressed": lambda image: Image.open(io.BytesIO(encoded(image, quality=15))).convert("RGB"),
    "upscaled": lambda image: image.reduce(4).resize(image.size, Image.Resampling.BICUBIC),
    "dark": lambda image: image.point(lambda level: level // 5),
    "blown": lambda image: image.point(lambda level: min(255, level * 3)),
}


def grid_of(source, *others):
    return np.frombuffer(decode(source, [*others, FineDetail.view]).pixels[FineDetail.view], np.uint8)


@pytest.mark.parametrize("flaw", flaws.FLAWS)
def test_each_flaw_is_named_and_lowers_quality(scorer, flaw):
    sound, spoiled = scorer.score([large(), SPOILERS[flaw](large())])
    assert sound.flaws == [] and flaw in spoiled.flaws
    assert spoiled.quality <= sound.quality - 0.5
    assert (spoiled.sharpness < 0.5) == bool({"soft", "shaken"} & set(spoiled.flaws))
    found = flaws.findings(spoiled)
    assert [name for name in found if found[name].is_present] == spoiled.flaws and found[flaw].confidence > 0.5


def test_noise_is_measured_in_grey_levels_at_any_size(scorer):
    sizes = ((400, 600), (1500, 2000))
    results = scorer.score([from_values(np.random.default_rng(0).normal(128, 10, size)) for size in sizes])
    assert [result.noise for result in results] == pytest.approx([10, 10], rel=0.15)


def test_small_pictures_and_featureless_ones_have_no_flaw(scorer):
    sky = from_values(np.linspace(120, 200, 1500)[:, None].repeat(2000, 1))
    photos = [sample("astronaut"), sample("coffee"), sky, Image.new("RGB", (1, 1), "grey")]
    assert [result.flaws for result in scorer.score(photos)] == [[]] * len(photos)


@needs_data
def test_a_soft_background_a_sky_fog_and_a_silhouette_are_no_flaws(scorer):
    names = ("canon_eos_5d", "canon_powershot_g11", "olympus_fe230_x790", "fujifilm_finepixs5500")
    assert [result.flaws for result in scorer.score([DATA / f"scenes/{name}.jpg" for name in names])] == [[]] * 4


def test_one_decode_serves_the_encoder_and_the_detail_and_neither_changes_the_other(monkeypatch):
    data, opened, open_photo = encoded(large(), quality=92), [], decoding.open_photo
    alone = decode(data, [View(256)]).pixels | decode(data, [FineDetail.view]).pixels
    monkeypatch.setattr(decoding, "open_photo", lambda *arguments: opened.append(1) or open_photo(*arguments))
    assert decode(data, [FineDetail.view, View(256)]).pixels == alone and len(opened) == 1


@pytest.mark.parametrize("orientation", [2, 3, 6, 7])
def test_the_grid_lies_over_the_upright_photo(orientation):
    corner, exif = Image.new("RGB", (600, 420), "grey"), Image.Exif()
    corner.paste(sample("astronaut").crop((200, 100, 260, 140)), (115, 10))
    exif[ExifTags.Base.Orientation] = orientation
    data = encoded(corner, exif=exif, quality=95)
    upright = ImageOps.exif_transpose(Image.open(io.BytesIO(data)))
    turned, expected = Detail.unpack(np.stack([grid_of(data), grid_of(upright)])).power.sum((2, 3)).argmax(1)
    assert turned == expected


def test_every_format_gives_the_same_sharpness(scorer):
    image = large().filter(ImageFilter.GaussianBlur(1))
    files = [encoded(image, quality=95), encoded(image, "TIFF"), np.asarray(image), image.convert("RGBA")]
    first, *others = (result.sharpness for result in scorer.score(files))
    assert others == pytest.approx([first] * 3, abs=0.03)


def test_a_result_does_not_depend_on_its_batch(scorer):
    photos = [sample("coffee"), large(), sample("chelsea")]
    for together, photo in zip(scorer.score(photos), photos, strict=True):
        assert (together.flaw_measurements == scorer.score(photo)[0].flaw_measurements).all()


def test_a_bursts_softer_frame_shows_in_its_stored_grid():
    grids = np.stack([grid_of(large()), grid_of(large().filter(ImageFilter.GaussianBlur(1.5)))])
    sharp, soft = stored_sharpness(grids, np.ones((2, 1024), np.float32))
    assert soft < 0.5 * sharp


def test_a_quality_head_of_ones_own_reads_only_the_vectors():
    weights = {name: values for name, values in shipped("quality").weights.items() if name != heads.FLAW_COSTS}
    pipeline = presets.scoring(Config({"quality": Model(shipped("quality").card, weights)})).only(["quality"])
    assert list(pipeline.steps) == ["quality", "encoder"]
    with Scorer(pipeline) as own:
        assert 1 < own.score(sample("coffee"))[0].quality < 10


def test_conditions_can_ask_for_flaws(tmp_path):
    sample("coffee").save(tmp_path / "sound.png")
    SPOILERS["soft"](sample("coffee")).save(tmp_path / "soft.png")
    photoray.score(tmp_path, tmp_path / "table.lance")
    finder = photoray.Finder(tmp_path / "table.lance")
    for where, name in (("array_has(flaws, 'soft')", "soft.png"), ("array_length(flaws) = 0", "sound.png")):
        assert finder.top(where=where)["uri"].to_pylist() == [str(tmp_path / name)]
