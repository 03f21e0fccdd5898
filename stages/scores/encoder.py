"""The one pass of the encoder, whose vectors serve scores, labels, search and duplicates."""

from ...models.encoder.checkpoint import PATCHES, SALIENCY_SIDE, WIDTH
from ...models.model import Model
from ...models.runtime.loading import load_graph
from ...models.runtime.runtime import Hardware
from ..builtin import PIXEL_VERSION, ModelStage
from ..columns import Batch, vector
from ..schema import ENCODER, FIXED
from ..stage import Values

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


class Encoder(ModelStage):
    name = ENCODER
    memory = 0.6e9

    def __init__(self, model: Model, with_saliency: bool = True, with_patches: bool = False) -> None:
        super().__init__(model)
        outputs = [SALIENCY, *VECTORS] if with_saliency else list(VECTORS)
        self.version = PIXEL_VERSION, model.fingerprint, *(field.name for field in outputs)
        if with_patches:
            outputs.append(PATCH_TOKENS)
        self.outputs = [field.name for field in outputs]
        self.columns = [*outputs, FIXED.field("runtime")]

    def setup(self, device: Hardware) -> None:
        self.graph = load_graph(self.model, device.runtime, device.cores, self.outputs)
        self.runtime = device.runtime.name

    def __call__(self, batch: Batch) -> Values:
        pixels = batch["pixels"]
        outputs = self.graph(pixels)
        return {name: outputs[name] for name in self.outputs} | {"runtime": [self.runtime] * len(pixels)}
