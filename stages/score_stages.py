"""The stages of `photoray score`: the encoder or a whole network, and the heads on the encoder's vectors."""

from collections.abc import Sequence

import pyarrow as pa

from ..archive.decoding.photo import View
from ..models import heads
from ..models.encoder.checkpoint import PATCHES, SALIENCY_SIDE, WIDTH
from ..models.model import Model
from ..models.runtime.choice import Runtime
from .stage import HeadStage, Inputs, Look, PixelStage, Values, deciding, fingerprint, head_stage, number, vector

# Raise this when a change to decoding or to the encoder's definition should redo stored rows.
PIXEL_VERSION = 1

AESTHETIC = number("aesthetic", "Predicted mean appeal, 1–10")
SPREAD = number("aesthetic_sd", "Predicted spread of people's ratings; null for a model taught only means")
QUALITY = number("quality", "Predicted technical quality, 1–10")
SALIENCY = vector(
    "saliency",
    f"Where people look: {SALIENCY_SIDE} rows of {SALIENCY_SIDE} over the upright photo, 1 at the peak",
    SALIENCY_SIDE**2,
)
VECTORS = (
    vector("embedding", "The SigLIP 2 image embedding, unit length", WIDTH),
    vector("scene_vector", "The global stream: the mean of late patch tokens", WIDTH),
    vector("gaze_vector", "The saliency stream: the same tokens weighted by gaze", WIDTH),
    vector("texture_vector", "The mean of early patch tokens, which carry sharpness and exposure", WIDTH),
)
PATCH_TOKENS = vector("patches", "A coarse grid of late patch tokens, never stored", PATCHES**2 * WIDTH)


def view_of(model: Model) -> View:
    return View(model.side, oblongs=model.sizes[1:])


def graph_stage(name: str, model: Model, columns: Sequence[pa.Field]) -> PixelStage:
    """The graph's outputs are named after the columns."""

    def start(runtime: Runtime, cores: int) -> Look:
        graph = runtime.load(model, cores)
        return lambda pixels, facts: graph(pixels)

    stored = (field.name for field in columns if field is not PATCH_TOKENS)
    return PixelStage(
        name, tuple(columns), fingerprint(PIXEL_VERSION, model.fingerprint, *stored), view_of(model), start
    )


def vector_stage(name: str, model: Model, encoder: PixelStage) -> HeadStage:
    if model.card.kind == "labels":
        bare = head_stage(name, model.fingerprint, [encoder], model.card.inputs, (), lambda inputs: {})
        classes = [label.name for label in model.card.classes]
        return deciding(bare, classes, lambda inputs: heads.classify(model, inputs["embedding"]))
    columns = (AESTHETIC, SPREAD) if model.card.kind == "aesthetics" else (QUALITY,)

    def score(inputs: Inputs) -> Values:
        return dict(zip((field.name for field in columns), heads.mean_and_spread(model, inputs), strict=False))

    return head_stage(name, model.fingerprint, [encoder], model.card.inputs, columns, score)
