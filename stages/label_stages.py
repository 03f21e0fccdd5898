"""The stages that `photoray label` adds. Pixel stages only measure; heads turn measurements into labels."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from ..archive.decoding.photo import Facts, View
from ..models import heads
from ..models.encoder.checkpoint import SALIENCY_SIDE, SIDE
from ..models.labels import colour, composition, frame, light, objects
from ..models.labels.odds import Odds
from ..models.model import Model, shipped
from ..models.runtime.choice import Runtime
from .score_stages import PIXEL_VERSION, view_of
from .stage import (
    HeadStage,
    Inputs,
    Look,
    PixelStage,
    Stage,
    Values,
    column,
    deciding,
    fingerprint,
    head_stage,
    number,
    vector,
)

# Raise these when a change to a measurement, or to a rule, should redo stored rows. Rules need no photos.
_MEASUREMENTS, _RULES = 1, 1
HEAVY = ("objects", "text", "depth")
_TEXT_VIEW = View(640, oblongs=((896, 640), (640, 896)))
_BOX = pa.list_(pa.float64())
_OBJECT = pa.struct(
    {
        "name": pa.string(),
        "confidence": pa.float64(),
        "box": _BOX,
        "colour": pa.string(),
        "rgb": pa.list_(pa.uint8()),
        "colour_shares": pa.list_(pa.float64()),
    }
)
OBJECTS = column(
    "objects",
    pa.list_(_OBJECT),
    "Each has `name`, `confidence`, `box`, and a `colour` with its mean `rgb` and all `colour_shares`",
)


def _error(stage: str) -> pa.Field:
    return column(f"{stage}_error", pa.string(), f"Why the {stage} stage failed on this photo")


def _stamp(*parts: object) -> str:
    return fingerprint(PIXEL_VERSION, _MEASUREMENTS, *parts)


def _objects(model: Model) -> PixelStage:
    assert model.card.pretrained
    names = model.card.pretrained.labels

    def start(runtime: Runtime, cores: int) -> Look:
        graph = runtime.load(model, cores)

        def look(pixels: np.ndarray, facts: Sequence[Facts]) -> Values:
            raw = graph(pixels)
            each = zip(pixels, raw["scores"], raw["boxes"], facts, strict=True)
            return {"objects": [objects.found_in(p, s, b, names, (f.width, f.height)) for p, s, b, f in each]}

        return look

    return PixelStage("objects", (OBJECTS, _error("objects")), _stamp(model.fingerprint), view_of(model), start)


def _depth(model: Model) -> PixelStage:
    def start(runtime: Runtime, cores: int) -> Look:
        graph = runtime.load(model, cores)
        return lambda pixels, facts: {"depth_gap": composition.measure_depth_gap(graph(pixels)["depth"])}

    columns = number("depth_gap", "With `--depth`: how far the top and bottom thirds differ, 0–1"), _error("depth")
    return PixelStage("depth", columns, _stamp(model.fingerprint), view_of(model), start)


def _text() -> PixelStage:
    def start(runtime: Runtime, cores: int) -> Look:
        from ..models.labels.text import TextFinder

        find = TextFinder()
        return lambda pixels, facts: {"text_confidence": np.array(list(map(find, pixels)))}

    columns = number("text_confidence", "How surely a line of three characters or more was read, 0–1"), _error("text")
    return PixelStage("text", columns, _stamp("text"), _TEXT_VIEW, start, cpu_only=True)


def _shrunk(values: np.ndarray, side: int) -> np.ndarray:
    step = values.shape[1] // side
    return values.reshape(len(values), side, step, side, step, -1).mean((2, 4), dtype=np.float32)


def _measure(pixels: np.ndarray, facts: Sequence[Facts]) -> Values:
    small = _shrunk(pixels, 64)
    grey = (small * np.array([0.299, 0.587, 0.114], np.float32)).sum(-1)
    return colour.measure_tone(small.reshape(len(small), -1, 3)) | {
        "symmetry": composition.measure_symmetry(grey),
        "border": np.array(list(map(frame.measure_border, pixels))),
        "brightness": _shrunk(grey, SALIENCY_SIDE) / 255,
    }


_MEASURING = PixelStage(
    "measurements",
    (
        number("symmetry", "SSIM between a half and the other's mirror image, left-right or top-bottom"),
        number("warmth", "Mean colour towards orange (above 0) or blue, in hundredths of OKLab"),
        number("colourfulness", "The chroma that 2% of the picture exceeds, in the same unit"),
        number("border", "The width of a flat border on two opposite sides, as a share of the picture"),
        vector("brightness", "Grey levels, 0–1, on the grid of `saliency`", SALIENCY_SIDE**2),
    ),
    _stamp("pixels"),
    View(SIDE),
    lambda runtime, cores: _measure,
    cpu_only=True,
)


def gaze_maps(inputs: Inputs) -> np.ndarray:
    return inputs["saliency"].reshape(-1, SALIENCY_SIDE, SALIENCY_SIDE)


def photo_sizes(inputs: Inputs) -> list[tuple[int, int]]:
    return list(zip(inputs["width"].tolist(), inputs["height"].tolist(), strict=True))


def _subjects(inputs: Inputs) -> dict[str, Any]:
    if "subjects" not in inputs:
        sizes = photo_sizes(inputs)
        found, boxes = zip(*map(objects.main_subject, inputs["objects"], gaze_maps(inputs), sizes), strict=True)
        inputs["subjects"] = composition.measure_subject(np.stack(boxes), gaze_maps(inputs)) | {
            "main_object": [one and one["name"] for one in found],
            "main_colour": [one and one["colour"] for one in found],
            "main_box": (np.stack(boxes) * np.tile(sizes, 2)).round(1).tolist(),
        }
    return inputs["subjects"]


def _composition(needs: list[PixelStage], with_depth: bool) -> HeadStage:
    columns = (
        column("main_object", pa.string(), "The object that draws most gaze; null if none draws much"),
        column("main_colour", pa.string(), "Its colour"),
        column("main_box", _BOX, "Its left, top, right and bottom in upright pixels, or else the salient region's"),
        number("subject_x", "Where that subject is, from 0 at the left to 1"),
        number("subject_y", "And from 0 at the top"),
        number("subject_attention", "The share of the gaze that falls in its box"),
    )

    def odds(inputs: Inputs) -> Odds:
        depth_gap = inputs["depth_gap"] if with_depth else None
        return composition.composition(inputs["symmetry"], _subjects(inputs), depth_gap)

    inputs = ["objects", "saliency", "width", "height", "symmetry", *["depth_gap"] * with_depth]
    measuring = head_stage("composition", _RULES, needs, inputs, columns, _subjects)
    return deciding(measuring, ("symmetry", "thirds", "centred", "foreground"), odds)


def _tone() -> HeadStage:
    bare = head_stage("tone", _RULES, [_MEASURING], ["warmth", "colourfulness"], (), lambda inputs: {})
    classes = ("monochrome", "warm", "cold", "neutral")
    return deciding(bare, classes, lambda inputs: colour.tone(inputs["warmth"], inputs["colourfulness"]))


def _belief(prompts: str, inputs: Inputs) -> np.ndarray:
    return heads.classify(shipped(prompts), inputs["embedding"]).probabilities[:, 0]


def _light(encoder: PixelStage) -> HeadStage:
    columns = (
        number("dark_share", "How much of the picture is in deep shadow, 0–1"),
        number("bright_share", "How much is brightly lit"),
        number("against_light", "The encoder's belief that the light comes from behind the subject, 0–1"),
    )

    def measure(inputs: Inputs) -> Values:
        return light.measure_light(inputs["brightness"]) | {"against_light": _belief("backlight", inputs)}

    version = _RULES, shipped("backlight").fingerprint
    return deciding(
        head_stage("light", version, [encoder, _MEASURING], ["brightness", "embedding"], columns, measure),
        ("backlight", "low key", "high key", "split", "broad"),
        lambda inputs: light.light(inputs["brightness"], _belief("backlight", inputs)),
    )


FLAGS = (
    column("has_border", pa.bool_(), "`border` is 0.01 or more"),
    column("has_text", pa.bool_(), "`text_confidence` is 0.85 or more: a watermark, a caption or a sign"),
    column("extreme_aspect", pa.bool_(), "One side is more than twice the other"),
    column("non_photograph", pa.bool_(), "The encoder takes it for a drawing, a diagram or a screenshot"),
)


def _curation(encoder: PixelStage, text: PixelStage) -> HeadStage:
    def flag(inputs: Inputs) -> Values:
        width, height = inputs["width"], inputs["height"]
        return {
            "has_border": inputs["border"] >= 0.01,
            "has_text": inputs["text_confidence"] >= 0.85,
            "extreme_aspect": (width > 2 * height) | (height > 2 * width),
            "non_photograph": heads.classify(shipped("medium"), inputs["embedding"]).decide()[0] >= 0,
        }

    inputs = ["border", "text_confidence", "width", "height", "embedding"]
    version = _RULES, shipped("medium").fingerprint
    return head_stage("curation", version, [encoder, _MEASURING, text], inputs, FLAGS, flag)


def label_stages(encoder: PixelStage, saliency: PixelStage, detector: Model, depth: Model | None) -> list[Stage]:
    detecting, text, deep = _objects(detector), _text(), [_depth(depth)] if depth else []
    composing = _composition([saliency, detecting, _MEASURING, *deep], bool(deep))
    return [composing, _tone(), _light(encoder), _curation(encoder, text), _MEASURING, text, detecting, *deep]
