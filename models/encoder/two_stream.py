"""The graph that runs on every photo: the tower, a decoder of where people look, and the two streams' vectors."""

import torch
from torch import Tensor, nn

from .checkpoint import GRID, PATCHES, SALIENCY_SIDE, WIDTH
from .tower import Tower


class SaliencyDecoder(nn.Module):
    """Early and late patch tokens, side by side, to the log-probability of gaze, batch × SALIENCY_SIDE²."""

    def __init__(self) -> None:
        super().__init__()
        self.centre, self.gain = nn.Buffer(torch.zeros(2 * WIDTH)), nn.Buffer(torch.ones(2 * WIDTH))
        self.dropout = nn.Dropout1d(0.1)
        self.reduce = nn.Linear(2 * WIDTH, 64)
        self.expand = nn.Sequential(
            nn.GELU(), nn.ConvTranspose2d(64, 32, 4, stride=2, padding=1), nn.GELU(), nn.Conv2d(32, 1, 3, padding=1)
        )
        self.prior = nn.Parameter(torch.zeros(SALIENCY_SIDE, SALIENCY_SIDE))

    def forward(self, tokens: Tensor) -> Tensor:
        tokens = (tokens.to(self.gain.dtype) - self.centre) * self.gain
        if self.training:
            tokens = self.dropout(tokens.transpose(1, 2)).transpose(1, 2)
        grid = self.reduce(tokens).transpose(1, 2).unflatten(2, (GRID, GRID))
        return (self.expand(grid) + self.prior).flatten(1).float().log_softmax(1)


class TwoStreamEncoder(nn.Module):
    """Without a decoder it gives the patch tokens on which one is trained."""

    def __init__(self, tower: Tower, decoder: SaliencyDecoder | None) -> None:
        super().__init__()
        self.tower, self.decoder = tower, decoder

    def forward(self, pixels: Tensor) -> dict[str, Tensor]:
        embedding, early, late = self.tower(pixels)
        tokens = torch.cat([early, late], -1)
        if self.decoder is None:
            return {"tokens": tokens}
        gaze = self.decoder(tokens).exp()
        per_patch = gaze.reshape(-1, GRID, 2, GRID, 2).sum((2, 4)).reshape(-1, 1, GRID * GRID)
        return {
            "embedding": embedding,
            "saliency": gaze / gaze.amax(1, keepdim=True),
            "scene_vector": late.mean(1),
            "gaze_vector": (per_patch.to(late.dtype) @ late).flatten(1),
            "texture_vector": early.mean(1),
            "patches": late.reshape(-1, 2, PATCHES, 2, WIDTH).mean((1, 3)).reshape(-1, PATCHES**2 * WIDTH),
        }
