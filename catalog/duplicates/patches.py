"""One small region of two copies, aligned to a fraction of a pixel at their full resolution."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.fft import dctn, idctn

from .alignment import WHOLE, Placement, align, cut, size_of, warp
from .closeups import Closeup

_LARGEST_PATCH, _SMALLEST_PATCH = 320, 48


@dataclass(frozen=True)
class Patches:
    """One region of two files, on the pixels and JPEG blocks of the file that has fewer pixels there."""

    small: Closeup
    large: Closeup
    zoom: float  # the larger's pixels along one of the smaller's; exactly 1 if they coincide
    of_small: np.ndarray
    of_large: np.ndarray
    clipped: np.ndarray  # in the smaller
    spectrum: np.ndarray | None  # the DCT of the larger's region up to twice the smaller's highest frequency


def _decoded_size(closeup: Closeup) -> np.ndarray:
    return size_of(closeup.patch) / closeup.patch_place.scale


def aligned_patches(one: Closeup, other: Closeup, placement: Placement) -> Patches | None:
    """None if the two closeups' patches have too little in common."""
    if np.prod(placement.scale * _decoded_size(other) / _decoded_size(one)) < 1:
        one, other, placement = other, one, placement.inverse()
    if abs(placement.corners - WHOLE.corners).max() * one.size.clip(max=640).max() < 0.3:
        placement = WHOLE  # only resized, so the exact answer is known
    between = one.patch_place.then(placement).then(other.patch_place.inverse())
    start, end = between.overlap().corners * size_of(one.patch)
    start = np.ceil(start / 8).astype(int) * 8
    room = (end - start).astype(int) // 8 * 8
    if room.min() < _SMALLEST_PATCH:
        return None
    size = room.clip(max=_LARGEST_PATCH)
    left, top = corner = start + (room - size) // 16 * 8
    window = np.s_[top : top + size[1], left : left + size[0]]
    of_small, clipped = one.patch[window].astype(np.float32), one.clipped[window]
    region = Placement(size / size_of(one.patch), corner / size_of(one.patch)).then(between)
    if placement is not WHOLE:
        region = align(of_small, cut(other.patch, region, size), ((1, 3),)).then(region)

    corners = region.corners * size_of(other.patch)
    start = corners[0].round()
    if abs(corners - [start, start + size]).max() < 0.2:
        region = Placement(size / size_of(other.patch), start / size_of(other.patch))
        return Patches(one, other, 1, of_small, warp(other.patch, region, size).astype(np.float32), clipped, None)
    zoom = float(np.sqrt(np.prod((corners[1] - corners[0]) / size)))
    factor = max(int(np.ceil(zoom)), 2)
    fine = warp(other.patch.astype(np.float32), region, size * factor, cv2.INTER_LANCZOS4)
    # Cutting off the spectrum shrinks the picture without softening it, as any resampling filter would.
    spectrum = np.asarray(dctn(fine, norm="ortho"))[: 2 * size[1], : 2 * size[0]] / factor
    of_large = np.asarray(idctn(spectrum[: size[1], : size[0]], norm="ortho"))
    return Patches(one, other, zoom, of_small, of_large, clipped, spectrum)
