"""Fine detail and exposure: two pixel stages that only measure, and the head that judges."""

from itertools import compress

import numpy as np
import pyarrow as pa

from ...archive.decoding.photo import SHARED_SIDE, MeasuredView, View
from ...models.detail import exposure, flaws, grid, judging
from ...models.detail.tiles import measure_detail
from ..builtin import PIXEL_VERSION, BuiltIn, rounded
from ..columns import Batch, column, number, vector
from ..stage import Values


def _byte_grid(name: str, meaning: str, length: int) -> pa.Field:
    return column(name, pa.list_(pa.uint8(), length), meaning)


DETAIL = _byte_grid(
    "detail_grid",
    f"Spectra and noise, packed, in {grid.CELLS} rows of {grid.CELLS} cells",
    grid.CELLS**2 * grid.CHANNELS,
)
HISTOGRAM = vector(
    "grey_histogram", f"The share of the picture in each of {exposure.BINS} ranges of grey", exposure.BINS
)
PEAKS = _byte_grid(
    "peak_grid", f"The brightest level in {exposure.GRID} rows of {exposure.GRID} cells", exposure.GRID**2
)
WHITES = _byte_grid("white_grid", "The share of pure white in the same cells, 0–255", exposure.GRID**2)


class FineDetail(BuiltIn):
    """The decoder does the measuring, so that the large picture never leaves its process."""

    version = PIXEL_VERSION, 1
    columns = (DETAIL,)
    view = MeasuredView(grid.CELLS, measure=measure_detail, depth=grid.CHANNELS)
    uses_gpu = False

    def __call__(self, batch: Batch) -> Values:
        return {DETAIL.name: batch["pixels"]}


class TonalRange(BuiltIn):
    version = PIXEL_VERSION, 1, "tones"
    columns = HISTOGRAM, PEAKS, WHITES
    view = View(SHARED_SIDE)
    uses_gpu = False

    def __call__(self, batch: Batch) -> Values:
        measured = zip(*map(exposure.measure_tones, batch["pixels"]), strict=True)
        return {field.name: values for field, values in zip((HISTOGRAM, PEAKS, WHITES), measured, strict=True)}


class Flaws(BuiltIn):
    version = 1, *((rule.name, rule.threshold) for rule in flaws.RULES)
    inputs = DETAIL.name, HISTOGRAM.name, PEAKS.name, WHITES.name, "saliency"
    columns = (
        number("sharpness", "Where people look, 0–1; below 0.5 the photo is soft or shaken"),
        number("noise", "The standard deviation of the grain in the smoothest parts, in grey levels of 255"),
        column("flaws", pa.list_(pa.string()), f"Any of {', '.join(flaws.FLAWS)}; empty for a sound photo"),
        vector(flaws.COLUMN, "The measurement behind each flaw, and a few more, packed", len(flaws.MEASUREMENTS)),
    )

    def __call__(self, batch: Batch) -> Values:
        tones = exposure.Tones(batch[HISTOGRAM.name], batch[PEAKS.name], batch[WHITES.name])
        measured = judging.measurements(grid.Detail.unpack(batch[DETAIL.name]), tones, batch["saliency"])
        # Judged as rounded for storage, so that whoever reads the row comes to the same verdict.
        stored = measured.astype(np.float16).astype(np.float32)
        return {
            **rounded({"sharpness": flaws.sharpness(stored), "noise": stored[:, flaws.FLAWS.index("noisy")]}),
            "flaws": [list(compress(flaws.FLAWS, row)) for row in (flaws.severities(stored) > 0).tolist()],
            flaws.COLUMN: stored,
        }
