"""Objects from a detector's raw outputs, and the one that draws the eye."""

from collections.abc import Sequence
from typing import TypedDict

import numpy as np
from PIL import Image

from .colour import main_colour

KEPT, SURE = 0.5, 0.75  # confidences
_LEAST_ATTENTION = 0.15  # below this share of the gaze, the picture is about something that was not detected
_SALIENT = 0.3  # of the peak


class Found(TypedDict):
    name: str
    confidence: float
    box: list[float]  # left, top, right and bottom, in upright pixels
    colour: str
    rgb: list[int]
    colour_shares: list[float]


def corners(boxes: np.ndarray) -> np.ndarray:
    """From centre and size, as shares of the picture."""
    return np.hstack([boxes[:, :2] - boxes[:, 2:] / 2, boxes[:, :2] + boxes[:, 2:] / 2]).astype(np.float64).clip(0, 1)


def found_in(
    pixels: np.ndarray, scores: np.ndarray, boxes: np.ndarray, names: Sequence[str], size: tuple[int, int]
) -> list[Found]:
    """`scores` is queries × classes, and `size` the upright photo's. The most confident object comes first."""
    photo, confidences, found = Image.fromarray(pixels), scores.max(1), []
    for query, box in sorted(enumerate(corners(boxes)), key=lambda pair: -confidences[pair[0]]):
        if confidences[query] >= KEPT and (box[2:] > box[:2]).all():
            colour, rgb, shares = main_colour(photo, tuple(box * (photo.size * 2)))
            found.append(
                Found(
                    name=names[int(scores[query].argmax())],
                    confidence=round(float(confidences[query]), 4),
                    box=(box * (size * 2)).round(1).tolist(),
                    colour=colour,
                    rgb=rgb,
                    colour_shares=shares.round(2).tolist(),
                )
            )
    return found


def coverage(boxes: np.ndarray, cells: int) -> np.ndarray:
    """Boxes × cells × cells: how much of each cell lies in each box, which is in shares of the picture."""
    edges = np.linspace(0, 1, cells + 1)
    across, down = (
        (np.minimum(boxes[:, axis + 2, None], edges[1:]) - np.maximum(boxes[:, axis, None], edges[:-1])).clip(0) * cells
        for axis in (0, 1)
    )
    return down[:, :, None] * across[:, None, :]


def shares_of(objects: Sequence[Found], size: tuple[int, int]) -> np.ndarray:
    return np.reshape([found["box"] for found in objects], (-1, 4)) / (size * 2)


def by_attention(objects: Sequence[Found], saliency: np.ndarray, size: tuple[int, int]) -> list[tuple[Found, float]]:
    """The sure objects with their shares of the gaze, largest first. A glance at a cake is not one at its table."""
    sure = [found for found in objects if found["confidence"] >= SURE]
    boxes = shares_of(sure, size)
    covered, unclaimed, drawn = coverage(boxes, len(saliency)), saliency / saliency.sum(), np.zeros(len(sure))
    for index in covered.sum((1, 2)).argsort(kind="stable"):
        drawn[index] = (covered[index] * unclaimed).sum()
        unclaimed = unclaimed * (1 - covered[index])
    return [(sure[index], float(drawn[index])) for index in (-drawn).argsort(kind="stable")]


def salient_region(saliency: np.ndarray) -> np.ndarray:
    from skimage.measure import label

    patches = np.asarray(label(saliency >= _SALIENT * saliency.max()))
    rows, columns = np.nonzero(patches == patches.flat[saliency.argmax()])
    return np.array([columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]) / len(saliency)


def main_subject(
    objects: Sequence[Found], saliency: np.ndarray, size: tuple[int, int]
) -> tuple[Found | None, np.ndarray]:
    """The object that draws most gaze, if any draws enough, and its box or else the salient region's, in shares."""
    ranked = by_attention(objects, saliency, size)
    if ranked and ranked[0][1] >= _LEAST_ATTENTION:
        return ranked[0][0], shares_of([ranked[0][0]], size)[0]
    return None, salient_region(saliency)
