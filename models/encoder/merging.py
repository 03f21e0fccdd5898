"""Merging look-alike tokens, such as those of a sky, so that later blocks have fewer to process."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from .checkpoint import GRID, WIDTH
from .tower import Tower

# Block → tokens left after its attention. Small early steps cost the least fidelity for the work they save.
SCHEDULE = {2: 236, 3: 216, 4: 200, 5: 188, 10: 144}
# How much a token's predicted effect on the embedding, and its size, protect it. Chosen on training photos.
_IMPORTANCE_POWER, _SIZE_POWER = 0.25, 0.5


class Merger(nn.Module):
    """Keeps the `after` tokens that are costliest to lose and averages each other one into its nearest keeper."""

    def __init__(self, before: int, after: int, mean: Tensor, spread: Tensor, importance: Tensor) -> None:
        super().__init__()
        self.before, self.after = before, after
        self.mean, self.sharpness = nn.Buffer(mean), nn.Buffer(1 / spread)
        self.importance = nn.Buffer(importance[None] * _IMPORTANCE_POWER)
        # Looking only at later tokens stops two twins from both counting as cheap to lose.
        self.earlier = nn.Buffer(torch.ones(before, before).tril() * 1e9)

    def forward(self, tokens: Tensor, sizes: Tensor | None) -> tuple[Tensor, Tensor, Tensor]:
        """The merged tokens, their sizes, and batch × after × before shares that say which went where."""
        normed = functional.layer_norm(tokens, (WIDTH,))
        lightness = torch.exp(-functional.linear(normed, self.importance))
        if sizes is not None:
            lightness = lightness * sizes.transpose(1, 2) ** -_SIZE_POWER
        directions = functional.layer_norm((normed - self.mean) * self.sharpness, (WIDTH,))
        # Ward's criterion: the squared distance times the pair's reduced weight.
        costs = (WIDTH - directions @ directions.transpose(1, 2)) / (lightness + lightness.transpose(1, 2))
        keepers = (costs + self.earlier).amin(-1).topk(self.after).indices
        rows = keepers + torch.arange(tokens.shape[0])[:, None] * self.before
        costs = costs.flatten(0, 1).index_select(0, rows.flatten()).unflatten(0, (-1, self.after))
        nearest = (costs == costs.amin(1, keepdim=True)).float()
        shares = nearest / nearest.sum(1, keepdim=True)
        weights = shares if sizes is None else shares * sizes
        sizes = weights.sum(-1, keepdim=True).clamp_min(1e-3)
        return (weights / sizes) @ tokens, sizes.transpose(1, 2), shares


def add_mergers(tower: Tower, calibration: dict[str, Tensor]) -> None:
    before = GRID * GRID
    for index, after in SCHEDULE.items():
        tower.each_block()[index].merger = Merger(before, after, *calibration[f"{index}.merger"])
        before = after
