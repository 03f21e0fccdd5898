"""Any transformers detector or depth model, as a graph that takes uint8 pixels."""

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import AutoModelForDepthEstimation, AutoModelForObjectDetection

from ...errors import PhotorayError
from ..cards import Pretrained
from ..pretrained import weights_folder


class _Wrapped(nn.Module):
    loader: type[AutoModelForObjectDetection | AutoModelForDepthEstimation]

    def __init__(self, described: Pretrained) -> None:
        super().__init__()
        self.model, report = self.loader.from_pretrained(
            weights_folder(described), use_safetensors=True, output_loading_info=True
        )
        if absent := sorted(report["missing_keys"]):
            raise PhotorayError(f"{described.name} has no weights for {absent[0]}.")
        self.mean, self.std = (nn.Buffer(255 * torch.tensor(v)) for v in (described.mean, described.std))

    def run(self, pixels: Tensor) -> dict[str, Tensor]:
        return self.model(pixel_values=((pixels.to(self.mean.dtype) - self.mean) / self.std).permute(0, 3, 1, 2))


class Detector(_Wrapped):
    loader = AutoModelForObjectDetection

    def forward(self, pixels: Tensor) -> dict[str, Tensor]:
        outputs = self.run(pixels)
        logits, classes = outputs["logits"], self.model.config.num_labels
        # DETR and YOLOS have one more class, for nothing. Later designs score each class on its own.
        scores = logits.softmax(-1)[..., :classes] if logits.shape[-1] > classes else logits.sigmoid()
        return {"scores": scores, "boxes": outputs["pred_boxes"]}


class Depth(_Wrapped):
    loader = AutoModelForDepthEstimation

    def forward(self, pixels: Tensor) -> dict[str, Tensor]:
        return {"depth": functional.interpolate(self.run(pixels)["predicted_depth"][:, None], (48, 48))}
