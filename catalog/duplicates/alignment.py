"""Laying one picture over another, which may be resized, cropped, or set in a frame or a window."""

from dataclasses import dataclass

import cv2
import numpy as np

SKETCH = np.array([128, 128])  # the size at which pictures are first compared
COARSE_TO_FINE = ((8, 8), (4, 4), (2, 3), (1, 1))
_SAMPLED_PIXELS = 4000  # enough to fit a few numbers
_SEARCH_SIDE, _SMALLEST_INSET = 96, 0.35  # the latter as a share of the largest size that would fit
_LEAST_MATCH = 0.7


@dataclass(frozen=True)
class Placement:
    """The point p of one picture lies at `scale * p + shift` in another. Points are (x, y), as shares of the frame."""

    scale: np.ndarray
    shift: np.ndarray

    def __call__(self, points: np.ndarray) -> np.ndarray:
        return self.scale * points + self.shift

    def inverse(self) -> "Placement":
        return Placement(1 / self.scale, -self.shift / self.scale)

    def then(self, other: "Placement") -> "Placement":
        return Placement(self.scale * other.scale, other(self.shift))

    def overlap(self) -> "Placement":
        """Where, in the first picture, the part lies that the second also shows."""
        start, end = self.inverse().corners.clip(0, 1)
        return Placement(end - start, start)

    @property
    def corners(self) -> np.ndarray:
        """The top left and the bottom right."""
        return np.array([self.shift, self.shift + self.scale])

    @property
    def area(self) -> float:
        return float(self.scale.prod())


WHOLE = Placement(np.ones(2), np.zeros(2))


def size_of(image: np.ndarray) -> np.ndarray:
    return np.array(image.shape[1::-1])


def resized(image: np.ndarray, size: np.ndarray | tuple[int, int]) -> np.ndarray:
    width, height = np.maximum(np.round(size), 1).astype(int).tolist()
    return cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA)


def blurred(image: np.ndarray, sigma: float) -> np.ndarray:
    side = 2 * round(2.5 * sigma) + 1
    return cv2.GaussianBlur(image, (side, side), sigma)


def warp(image: np.ndarray, part: Placement, size: np.ndarray, method: int = cv2.INTER_LINEAR) -> np.ndarray:
    """A part of the image at `size`, without smoothing. Edge pixels are repeated where it reaches outside."""
    step = part.scale * size_of(image) / size
    start = part.shift * size_of(image) + step / 2 - 0.5
    matrix = np.array([[step[0], 0, start[0]], [0, step[1], start[1]]])
    flags = method | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(image, matrix, size.tolist(), flags=flags, borderMode=cv2.BORDER_REPLICATE)


def cut(image: np.ndarray, part: Placement, size: np.ndarray) -> np.ndarray:
    """A part of the image at `size`, as floats. Pixels are averaged where it shrinks."""
    if part.area == 1 and not part.shift.any():
        return resized(image, size).astype(np.float32)
    own_size = np.maximum((part.scale * size_of(image)).round().astype(int), size)
    return resized(warp(image, part, own_size), size).astype(np.float32)


def align(one: np.ndarray, other: np.ndarray, levels: tuple[tuple[int, int], ...]) -> Placement:
    """Where `one` lies in `other`, a grey picture of the same size, by Lucas–Kanade from coarse to fine.

    `levels` are reduction factors, each with its most steps. Exposure is fitted too, and outliers count for little.
    """
    placement = WHOLE
    for factor, steps in levels:
        fixed, moving = (blurred(resized(image, size_of(image) / factor), 0.8) for image in (one, other))
        size = size_of(fixed)
        rows, columns = np.divmod(sample_of(fixed), size[0])
        points = (np.stack([columns, rows], axis=1) + 0.5) / size
        slopes = [cv2.Sobel(fixed, -1, *axis, ksize=1)[rows, columns] for axis in ((1, 0), (0, 1))]
        gradient, wanted = np.stack(slopes, axis=1) * size / 2, fixed[rows, columns]
        effects = np.column_stack([gradient * (points - 0.5), gradient, wanted, np.ones(len(wanted))])
        for _ in range(steps):
            inside = abs(placement(points) - 0.5) < 0.5
            inside = inside[:, 0] & inside[:, 1]
            if inside.mean() < 0.2:
                return placement
            step = robust_fit(effects[inside], (wanted - warp(moving, placement, size)[rows, columns])[inside])
            step = (step[:4] / max(1 - step[4], 0.3)).clip(-0.1, 0.1)
            placement = Placement(1 + step[:2], step[2:] - step[:2] / 2).then(placement)
            if abs(step).max() * size.max() < 0.03:
                break
    return placement


def sample_of(image: np.ndarray) -> np.ndarray:
    """Flat positions spread over a grey image. The stride is odd, so as not to fall in step with JPEG's blocks."""
    return np.arange(0, image.size, image.size // _SAMPLED_PIXELS | 1)


def robust_fit(inputs: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Least squares, then again with Cauchy weights."""
    ridge = 1e-3 * np.eye(inputs.shape[1])
    errors = targets - inputs @ np.linalg.solve(inputs.T @ inputs + ridge, inputs.T @ targets)
    weighted = inputs.T / (1 + (errors / (3 * abs(errors).mean() + 1)) ** 2)
    return np.linalg.solve(weighted @ inputs + ridge, weighted @ targets)


def find_inset(inner: np.ndarray, outer: np.ndarray) -> Placement | None:
    """Roughly where the whole of one grey picture lies in another, by template matching at many sizes."""
    canvas = resized(outer, size_of(outer) * _SEARCH_SIDE / np.sqrt(outer.size))
    largest = size_of(inner) * (size_of(canvas) / size_of(inner)).min()
    source, best, found = resized(inner, 2 * largest), _LEAST_MATCH, None
    for share in np.geomspace(1, _SMALLEST_INSET, 24):
        template = resized(source, largest * share)
        _, match, _, corner = cv2.minMaxLoc(cv2.matchTemplate(canvas, template, cv2.TM_CCOEFF_NORMED))
        if match > best:
            best, found = match, Placement(size_of(template) / size_of(canvas), np.array(corner) / size_of(canvas))
    return found
