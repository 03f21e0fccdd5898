"""Teaching a model where people look: a decoder on the encoder's patch tokens."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import nn

from ...archive.threads import batched, map_ahead
from ...cluster.cores import usable_cores
from ...models.cards import EncoderCard
from ...models.encoder.checkpoint import GRID, SIDE, WIDTH
from ...models.encoder.two_stream import SaliencyDecoder
from ...models.losses import gaze_loss
from ...models.model import Model, shipped
from ...models.runtime.choice import choose_runtime
from ...models.runtime.loading import load_graph
from ...models.runtime.runtime import Device
from ..loop.checkpoint import Checkpoints, State
from ..loop.destination import Destination
from ..loop.examples import Arrays, Batch
from ..loop.fit import Job, Schedule, Task, Tensors
from ..loop.runner import Runner
from ..networks.photos import GazeExample, decoded_arrays, scratch_array
from ..ratings.fixations import Fixations, Gaze

DECODER_SCHEDULE = Schedule(epochs=12, batch_size=16, learning_rate=3e-3, weight_decay=0.1, anneal=True)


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


def _tokens(gazes: Sequence[Gaze], flips: Sequence[bool], bare: Model, device: Device) -> Batch:
    """The maps of each photo and, in place of its pixels, the tokens that the default runtime makes of them."""
    columns = decoded_arrays([GazeExample(gaze, flip) for flip in flips for gaze in gazes], SIDE).columns
    pixels, runtime, cores = columns.pop("pixels"), choose_runtime(device=device), usable_cores()
    graph, tokens = (
        load_graph(bare, runtime, cores),
        scratch_array((len(pixels), GRID * GRID, 2 * WIDTH), np.dtype("float16")),
    )

    def encode(rows: list[int]) -> None:
        tokens[rows] = graph(pixels[rows])["tokens"]

    for _ in map_ahead(encode, batched(range(len(pixels)), runtime.batch_size), runtime.streams(cores)):
        pass
    return columns | {"tokens": tokens}


def train_decoder(
    fixations: Fixations,
    calibration: dict[str, np.ndarray],
    runner: Runner,
    schedule: Schedule = DECODER_SCHEDULE,
    checkpoints: Checkpoints | None = None,
) -> tuple[dict[str, np.ndarray], State]:
    """The weights of a `saliency` model: the `calibration.` entries given, and a new decoder."""
    bare = Model(EncoderCard(), calibration)
    train = _tokens(fixations.part("train"), (False, True), bare, runner.driver_device)
    validation = _tokens(fixations.part("validation"), (False,), bare, runner.driver_device)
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
