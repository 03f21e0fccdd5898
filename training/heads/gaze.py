"""Teaching a model where people look: a decoder on the encoder's patch tokens."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import nn

from ...archive.decoding.photo import Facts
from ...catalog.queries.matching import report_left_out
from ...errors import PhotorayError
from ...models.cards import EncoderCard
from ...models.encoder.checkpoint import GRID, WIDTH
from ...models.encoder.two_stream import SaliencyDecoder
from ...models.losses import gaze_loss
from ...models.model import Model, shipped
from ...pipelines.score.encoding import run_pipeline
from ...stages.blocks import OWN_ROW
from ...stages.builtin import ModelStage
from ...stages.columns import Batch as PhotoBatch
from ...stages.columns import matrix, vector
from ...stages.pipeline import Pipeline
from ...stages.schema import ENCODER
from ...stages.scores.encoder import Encoder
from ...stages.stage import Values
from ..loop.checkpoint import Checkpoints, State
from ..loop.destination import Destination
from ..loop.examples import Arrays, Batch
from ..loop.fit import Job, Schedule, Task, Tensors
from ..loop.runner import Runner
from ..networks.photos import GazeExample, scratch_array
from ..ratings.fixations import Fixations, Gaze

DECODER_SCHEDULE = Schedule(epochs=12, batch_size=16, learning_rate=3e-3, weight_decay=0.1, anneal=True)
_TOKENS_SHAPE = GRID * GRID, 2 * WIDTH


@dataclass(frozen=True)
class DecoderTask(Task):
    centre: np.ndarray
    spread: np.ndarray

    def model(self) -> nn.Module:
        decoder = SaliencyDecoder()
        decoder.centre.copy_(torch.tensor(self.centre))
        decoder.gain.copy_(torch.tensor(1 / self.spread))
        return decoder

    def step(self, model: nn.Module, batch: Tensors) -> Tensors:
        return {"loss": gaze_loss(model(batch["tokens"]), batch["density"], batch["fixations"])}


class _Tokens(ModelStage):
    """The patch tokens that the decoder reads."""

    name, memory = ENCODER, Encoder.memory
    columns = (vector("tokens", "Early and late, for each patch", math.prod(_TOKENS_SHAPE)),)

    def __call__(self, batch: PhotoBatch) -> Values:
        return {"tokens": self.graph(batch["pixels"])["tokens"].reshape(len(batch.rows), -1)}


def _tokens(gazes: Sequence[Gaze], flips: Sequence[bool], bare: Model) -> Batch:
    """The maps of each photo that can be read, and the tokens that the default runtime makes of it."""
    pipeline, photos = Pipeline([_Tokens(bare)]), [gaze.photo for gaze in gazes]
    tokens = scratch_array((max(1, len(flips) * len(gazes)), *_TOKENS_SHAPE), np.dtype("float16"))
    targets, unreadable = {}, {}
    for number, flip in enumerate(flips):
        first = number * len(gazes)
        for rows in run_pipeline(pipeline, photos, mirrored=flip):
            positions = rows[OWN_ROW].to_numpy()
            if not rows["error"].null_count:
                unreadable.update(zip(rows["uri"].to_pylist(), rows["error"].to_pylist(), strict=True))
                continue
            tokens[first + positions] = matrix(rows["tokens"]).reshape(-1, *_TOKENS_SHAPE)
            for position, size in zip(positions, rows.select(["width", "height"]).to_pylist(), strict=True):
                targets[first + position] = GazeExample(gazes[position], flip).targets(Facts(**size))
    report_left_out(unreadable)
    if not targets:
        raise PhotorayError("Too few photos can be read to fill both the training and the validation split.")
    kept = sorted(targets)  # so that training does not depend on which worker was first
    for place, row in enumerate(kept):
        if place != row:
            tokens[place] = tokens[row]
    maps = {name: np.stack([targets[row][name] for row in kept]) for name in targets[kept[0]]}
    return maps | {"tokens": tokens[: len(kept)]}


def train_decoder(
    fixations: Fixations,
    calibration: dict[str, np.ndarray],
    runner: Runner,
    schedule: Schedule = DECODER_SCHEDULE,
    checkpoints: Checkpoints | None = None,
) -> tuple[dict[str, np.ndarray], State]:
    """The weights of a `saliency` model: the `calibration.` entries given, and a new decoder."""
    bare = Model(EncoderCard(), calibration)
    train = _tokens(fixations.part("train"), (False, True), bare)
    validation = _tokens(fixations.part("validation"), (False,), bare)
    sample = train["tokens"][:: len(train["tokens"]) // 100 + 1].astype(np.float32)
    task = DecoderTask(sample.mean((0, 1)), sample.std((0, 1)))
    state = runner.run(Job(task, schedule, Arrays(train), Arrays(validation), checkpoints))
    return calibration | {f"decoder.{name}": values.numpy() for name, values in state.best.items()}, state


def train_own_decoder(fixations: Fixations, schedule: Schedule, out: Destination, runner: Runner) -> State:
    calibration = {name: v for name, v in shipped("encoder").weights.items() if name.startswith("calibration.")}
    weights, state = train_decoder(fixations, calibration, runner, schedule, out.start(schedule, fixations.gazes))
    card = EncoderCard(provenance={"photos": len(fixations.gazes), "best": state.history[state.best_epoch - 1]})
    out.finish(Model(card, weights), fixations.splits(), fixations.left_out)
    return state
