"""The CPU time that a GPU actor spends on each photo, with a stand-in for the device. The target is 60 µs."""

import time
from unittest import mock

import numpy as np
import pyarrow as pa
from threadpoolctl import threadpool_limits

from photoray.models.encoder.checkpoint import OUTPUTS
from photoray.models.runtime.runtime import Runtime
from photoray.stages import presets
from photoray.stages.config import Config
from photoray.stages.engine import Engine, views_of
from photoray.stages.loader import Loader
from photoray.stages.task import task_for

BLOCK, ROUNDS = 256, 40
RUNTIME, RANDOM = Runtime("cuda", "bf16"), np.random.default_rng(0)


class StandIn:
    """Does the host's share of `TorchGraph`: pixels into a staging buffer, and the outputs out of one."""

    def __init__(self) -> None:
        self.staging = np.zeros((RUNTIME.batch_size, 256, 256, 3), np.uint8)
        shapes = {name: (RUNTIME.batch_size, width) for name, width in OUTPUTS.items() if name != "patches"}
        self.outputs = {name: RANDOM.uniform(0, 0.05, shape).astype(np.float16) for name, shape in shapes.items()}

    def __call__(self, pixels: np.ndarray) -> dict[str, np.ndarray]:
        self.staging[: len(pixels)] = pixels
        return {name: values[: len(pixels)].copy() for name, values in self.outputs.items()}


def main() -> None:
    pipeline = presets.scoring(Config())
    with (
        mock.patch("photoray.stages.engine.choose_runtime", return_value=RUNTIME),
        mock.patch("photoray.stages.scores.encoder.load_graph", return_value=StandIn()),
        threadpool_limits(1),
    ):
        engine = Engine(pipeline, "auto", "cuda", cores=1)
        photos = RANDOM.integers(0, 256, (8, 600, 800, 3), np.uint8)
        block = Loader(views_of(pipeline, "auto"), 1).load_block(map(task_for, photos))
        with_decoders = [step.name for step in pipeline.pixel_steps if not step.stage.uses_gpu]
        block = pa.concat_tables([engine.advance(block, with_decoders)] * (BLOCK // len(block))).combine_chunks()
        engine.finish(block)
        started = time.process_time()
        for _ in range(ROUNDS):
            engine.finish(block)
        each = (time.process_time() - started) / (ROUNDS * BLOCK)
    print(f"{each * 1e6:.0f} µs of host time a photo, in blocks of {BLOCK} ({block.nbytes / 1e6:.0f} MB)")


if __name__ == "__main__":
    main()
