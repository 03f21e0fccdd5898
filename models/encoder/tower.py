"""SigLIP 2's image tower, written so that one definition runs in torch and exports to OpenVINO.

It computes what timm's does, rearranged for speed: pixels come in as uint8, and the pooling head skips the
projection of every token. Blocks accept a token merger and quantised layers.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from .checkpoint import GRID, SIDE, WIDTH

HEADS, DEPTH = 12, 12
HEAD_WIDTH = WIDTH // HEADS
PATCH = SIDE // GRID
# The blocks whose tokens are read beside the embedding. Texture and exposure are clearest early, objects later.
EARLY_BLOCK, LATE_BLOCK = 5, 9


class Tokens(NamedTuple):
    embedding: Tensor  # batch × WIDTH, unit length
    early: Tensor  # batch × GRID² × WIDTH, normalised
    late: Tensor


def _norm() -> nn.LayerNorm:
    return nn.LayerNorm(WIDTH, eps=1e-6)


def _split_heads(tokens: Tensor) -> Tensor:
    return tokens.unflatten(2, (HEADS, HEAD_WIDTH)).transpose(1, 2)


class Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.norm1, self.norm2 = _norm(), _norm()
        self.attention_input: nn.Module = nn.Identity()  # where int8 rounds once for all three projections
        self.q, self.k, self.v, self.proj = (nn.Linear(WIDTH, WIDTH) for _ in range(4))
        self.fc1, self.fc2 = nn.Linear(WIDTH, 4 * WIDTH), nn.Linear(4 * WIDTH, WIDTH)
        self.merger: nn.Module | None = None

    def attend(self, tokens: Tensor, sizes: Tensor | None) -> Tensor:
        """`sizes` (batch × 1 × tokens) says how many patches each token stands for; they weigh its attention."""
        normed = self.attention_input(self.norm1(tokens))
        q, k, v = (_split_heads(project(normed)) for project in (self.q, self.k, self.v))
        bias = None if sizes is None else sizes.log().unsqueeze(1)
        mixed = functional.scaled_dot_product_attention(q, k, v, attn_mask=bias, scale=1.0)
        return tokens + self.proj(mixed.transpose(1, 2).flatten(2))

    def transform(self, tokens: Tensor) -> Tensor:
        return tokens + self.fc2(functional.gelu(self.fc1(self.norm2(tokens))))


class AttentionPool(nn.Module):
    """With one fixed query, keys fold into a logit per head, and values can be projected after averaging."""

    def __init__(self) -> None:
        super().__init__()
        self.logits = nn.Linear(WIDTH, HEADS, bias=False)
        self.value_weight = nn.Parameter(torch.empty(HEADS, WIDTH, HEAD_WIDTH))
        self.value_bias = nn.Parameter(torch.empty(WIDTH))
        self.proj, self.norm = nn.Linear(WIDTH, WIDTH), _norm()
        self.fc1, self.fc2 = nn.Linear(WIDTH, 4 * WIDTH), nn.Linear(4 * WIDTH, WIDTH)

    def forward(self, tokens: Tensor, sizes: Tensor | None) -> Tensor:
        logits = self.logits(tokens).transpose(1, 2)
        means = (logits if sizes is None else logits + sizes.log()).softmax(-1) @ tokens
        values = (means.transpose(0, 1) @ self.value_weight).transpose(0, 1).flatten(1)
        pooled = self.proj(values + self.value_bias)
        return pooled + self.fc2(functional.gelu(self.fc1(self.norm(pooled))))


class Tower(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.patch = nn.Linear(PATCH * PATCH * 3, WIDTH)
        self.position = nn.Parameter(torch.empty(1, GRID * GRID, WIDTH))
        self.blocks = nn.ModuleList(Block() for _ in range(DEPTH))
        self.norm, self.pool = _norm(), AttentionPool()

    def each_block(self) -> list[Block]:
        return [block for block in self.blocks if isinstance(block, Block)]

    def forward(self, pixels: Tensor) -> Tokens:
        """`pixels` is batch × SIDE × SIDE × 3, uint8."""
        patches = pixels.reshape(-1, PATCH, GRID, PATCH * 3).transpose(1, 2).reshape(-1, GRID * GRID, PATCH * PATCH * 3)
        tokens = self.patch(patches.to(self.position.dtype) - 127.5) + self.position
        sizes = members = None  # members: batch × tokens × patches, which patches each token stands for
        taps = []
        for index, block in enumerate(self.each_block()):
            tokens = block.attend(tokens, sizes)
            if block.merger:
                tokens, sizes, joined = block.merger(tokens, sizes)
                members = joined if members is None else joined @ members
            tokens = block.transform(tokens)
            if index in (EARLY_BLOCK, LATE_BLOCK):
                normed = functional.layer_norm(tokens, (WIDTH,))
                taps.append(normed if members is None else members.transpose(1, 2) @ normed)
        return Tokens(functional.normalize(self._pooled(self.norm(tokens), sizes).float(), dim=-1), *taps)

    def _pooled(self, tokens: Tensor, sizes: Tensor | None) -> Tensor:
        if not torch.jit.is_tracing():  # pyright: ignore[reportPrivateImportUsage]
            return self.pool(tokens, sizes)
        # OpenVINO sums a product of one row in another order than one of four, so each photo goes alone.
        alone = (slice(row, row + 1) for row in range(len(tokens)))
        return torch.cat([self.pool(tokens[row], None if sizes is None else sizes[row]) for row in alone])


def tower_from_timm(state: dict[str, Tensor]) -> Tower:
    with torch.device("meta"):
        tower = Tower()
    tower.load_state_dict(_rearranged(state), assign=True)
    return tower.eval().requires_grad_(False)


def _rearranged(timm: dict[str, Tensor]) -> dict[str, Tensor]:
    scale = HEAD_WIDTH**-0.5
    state = {
        name.replace("attn_pool.", "pool.").replace("attn.", "").replace("mlp.", ""): tensor
        for name, tensor in timm.items()
    }
    state["position"] = state.pop("pos_embed")
    state["patch.weight"] = state.pop("patch_embed.proj.weight").permute(0, 2, 3, 1).flatten(1) / 127.5
    state["patch.bias"] = state.pop("patch_embed.proj.bias")
    for index in range(DEPTH):
        for part in ("weight", "bias"):
            q, k, v = state.pop(f"blocks.{index}.qkv.{part}").chunk(3)
            state |= {f"blocks.{index}.{name}.{part}": t for name, t in (("q", q * scale), ("k", k), ("v", v))}
    query = functional.linear(state.pop("pool.latent"), state.pop("pool.q.weight"), state.pop("pool.q.bias"))
    keys, values = state.pop("pool.kv.weight").view(2, HEADS, HEAD_WIDTH, WIDTH)
    state["pool.logits.weight"] = torch.einsum("hd,hdc->hc", query.view(HEADS, HEAD_WIDTH) * scale, keys)
    state["pool.value_weight"] = values.transpose(1, 2).contiguous()
    state["pool.value_bias"] = state.pop("pool.kv.bias")[WIDTH:]  # the keys' bias cancels in the softmax
    return state
