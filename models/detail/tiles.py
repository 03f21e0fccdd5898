"""Measuring fine detail on a few tiles of a large picture, in about two milliseconds. Decoders run this."""

import functools

import numpy as np
from PIL import Image

from .grid import BAND_EDGES, BANDS, CELLS, DIRECTIONS, Detail

_TILE, _PATCH = 64, 32  # the sides of a cell's busiest square and of its flattest, in pixels
_PLACES = 4  # candidates for those, along each side of a cell
_PROBES = 8  # pixels that are sampled along each side of a candidate
_JPEG_BLOCK = 8
_VISIBLE_STEP, _LARGEST_STEP = 3, 23  # in grey levels; larger ones are the scene's own edges


def measure_detail(image: Image.Image, reduction: int) -> np.ndarray:
    """`image` is the photo averaged down by `reduction`. The result is a packed `Detail`."""
    if min(image.size) < _TILE:
        image = _mirrored_out(image)
    busyness, is_clipped = _survey(image)
    tiles = _cut(image, busyness.argmax(1), _TILE)
    # Black and white hide noise, so they are the last choice.
    patches = _cut(image, np.where(is_clipped, np.inf, busyness).argmin(1), _PATCH)
    blockiness = _blockiness(tiles, _JPEG_BLOCK // reduction)
    length = min(max(image.size), 2 * min(image.size))  # a panorama is looked at in parts
    return Detail(_power(tiles), _noise(patches), *np.array([blockiness, length, reduction])).pack()


def _mirrored_out(image: Image.Image) -> Image.Image:
    grey = np.asarray(image.convert("L"))
    return Image.fromarray(np.pad(grey, [(0, max(0, _TILE - side)) for side in grey.shape], "symmetric"))


def _survey(image: Image.Image) -> tuple[np.ndarray, np.ndarray]:
    """For cells × places: the energy of a sparsely sampled Laplacian, and whether the place is black or white."""
    side, reach = CELLS * _PLACES * _PROBES, 2

    def probes(right: int, down: int) -> np.ndarray:
        box = (reach + right, reach + down, image.width - reach + right, image.height - reach + down)
        return np.asarray(image.resize((side, side), Image.Resampling.NEAREST, box).convert("L"), np.float32)

    def by_place(values: np.ndarray) -> np.ndarray:
        rows = values.reshape(-1, _PROBES, side).sum(1)
        means = np.einsum("np->n", rows.reshape(-1, _PROBES)) / _PROBES**2
        return means.reshape(CELLS, _PLACES, CELLS, _PLACES).swapaxes(1, 2).reshape(CELLS**2, -1)

    centre = probes(0, 0)
    laplacian = probes(-reach, 0) + probes(reach, 0) + probes(0, -reach) + probes(0, reach) - 4 * centre
    brightness = by_place(centre)
    return by_place(laplacian**2), (brightness < 16) | (brightness > 240)


def _cut(image: Image.Image, places: np.ndarray, side: int) -> np.ndarray:
    """A grey square from the given place in each cell, with its corner on JPEG's block grid."""
    rows, columns = np.multiply(np.divmod(np.arange(CELLS**2), CELLS), _PLACES) + np.divmod(places, _PLACES)
    centres = (np.column_stack([columns, rows]) + 0.5) / (CELLS * _PLACES) * image.size
    corners = np.clip(centres - side / 2, 0, np.subtract(image.size, side)).astype(int) // _JPEG_BLOCK * _JPEG_BLOCK
    strip = Image.new(image.mode, (side, side * len(corners)))
    for index, (left, top) in enumerate(corners.tolist()):
        strip.paste(image.crop((left, top, left + side, top + side)), (0, index * side))
    return np.asarray(strip.convert("L"), np.float32).reshape(-1, side, side)


@functools.cache
def _window_and_bins() -> tuple[np.ndarray, np.ndarray]:
    """A Hann window of unit energy, and the weights that average a spectrum by band and direction."""
    window = np.outer(*[np.hanning(_TILE + 2)[1:-1]] * 2)
    down, across = np.meshgrid(np.fft.fftfreq(_TILE), np.fft.rfftfreq(_TILE), indexing="ij")
    band = np.digitize(np.hypot(down, across), BAND_EDGES) - 1
    direction = np.round(np.arctan2(down, across) / np.pi * DIRECTIONS) % DIRECTIONS
    members = (band * DIRECTIONS + direction).reshape(-1, 1) == np.arange(BANDS * DIRECTIONS)
    # Half a spectrum holds each vertical frequency twice, and the others once.
    weights = members * np.where(across == 0, 0.5, 1).reshape(-1, 1)
    return (window / np.linalg.norm(window)).astype(np.float32), (weights / weights.sum(0)).astype(np.float32)


def _power(tiles: np.ndarray) -> np.ndarray:
    window, bins = _window_and_bins()
    spectra = np.fft.rfft2((tiles - tiles.mean((1, 2), keepdims=True)) * window, norm="ortho")
    return (spectra.real**2 + spectra.imag**2).reshape(len(tiles), -1) @ bins * _TILE**2


def _noise(patches: np.ndarray) -> np.ndarray:
    """Immerkær's estimate: second differences along both axes cancel shading and straight edges."""
    residue = np.diff(np.diff(patches, 2, axis=1), 2, axis=2)
    variance = (np.abs(residue).mean((1, 2)) / 6) ** 2 * np.pi / 2
    # On black or white, clipping leaves about a third of it.
    return np.where(np.abs(patches.mean((1, 2)) - 127.5) > 120, 3 * variance, variance)


def _blockiness(tiles: np.ndarray, period: int) -> float:
    """At whichever offset the grid lies, since a photo may have been cropped or turned since it was compressed."""
    excess = []
    for lines in (tiles, tiles.swapaxes(1, 2)):
        steps = np.abs(lines[:, 1:] - lines[:, :-1]).clip(_VISIBLE_STEP, _LARGEST_STEP).sum(0).mean(1) / len(tiles)
        by_offset = steps[: _TILE - _JPEG_BLOCK].reshape(-1, period).mean(0)
        # Against the middle of the block, which cancels the finer pattern that enlarging leaves.
        excess.append((by_offset - np.roll(by_offset, period // 2)).max())
    return float(np.mean(excess))
