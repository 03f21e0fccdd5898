"""Text in a picture, by RapidOCR. Only how surely some was read is kept, since the words may be private."""

import contextlib
from typing import Any

import numpy as np

from ..runtime.cpu import BUILDING

_LINES_READ = 8
_FEWEST_CHARACTERS = 3


def _new_reader() -> Any:
    from rapidocr import EngineType, RapidOCR

    one_core = {"inference_num_threads": 1, "num_streams": 1, "enable_cpu_pinning": False}
    settings = {f"EngineConfig.openvino.{name}": value for name, value in one_core.items()}
    settings |= {"Det.engine_type": EngineType.OPENVINO, "Rec.engine_type": EngineType.OPENVINO}
    reader = RapidOCR(
        params=settings | {"Det.limit_side_len": 32, "Global.use_cls": False, "Global.log_level": "critical"}
    )
    with BUILDING:  # it builds each graph on first use
        reader(np.zeros((64, 64, 3), np.uint8), use_det=True, use_rec=False)
        reader(np.zeros((64, 64, 3), np.uint8), use_det=False, use_rec=True)
    return reader


class TextFinder:
    """Any thread may call it."""

    def __init__(self) -> None:
        self._idle: list[Any] = []

    def __call__(self, pixels: np.ndarray) -> float:
        reader = None
        with contextlib.suppress(IndexError):
            reader = self._idle.pop()
        reader = reader or _new_reader()
        confidence = _surest_line(reader, np.ascontiguousarray(pixels[:, :, ::-1]))
        self._idle.append(reader)
        return confidence


def _surest_line(reader: Any, bgr: np.ndarray) -> float:
    from rapidocr.ch_ppocr_rec import TextRecInput
    from rapidocr.utils.process_img import get_rotate_crop_image

    lines, best = reader.text_det(bgr).boxes, 0.0
    longest_first = sorted(() if lines is None else lines, key=lambda line: -np.ptp(line, axis=0).max())
    for line in longest_first[:_LINES_READ]:
        read = reader.text_rec(TextRecInput(get_rotate_crop_image(bgr, line.astype(np.float32))))
        if sum(map(str.isalnum, read.txts[0])) >= _FEWEST_CHARACTERS:
            best = max(best, float(read.scores[0]))
        if best > 0.95:
            break
    return best
