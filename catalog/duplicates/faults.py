"""Which of two copies is nearer the original, and what is wrong with the other."""

from collections.abc import Iterator
from typing import NamedTuple

from .closeups import Closeup
from .overlay import Overlay
from .patches import Patches
from .traces import has_passed_on_its_compression, is_enlargement, relative_grain, unexplained

_UNCROPPED = 0.97  # of the other's area
_SOFT = 0.6  # of the other's finest detail; heavy compression alone leaves more
_CLEAN = 0.015  # more unexplained coefficients than this in both files mean that tone or colour was changed too
_STRIPPED = "without the camera's metadata"


class Fault(NamedTuple):
    of: Closeup
    text: str  # follows "another is"


def first_fault(one: Closeup, other: Closeup, overlay: Overlay) -> Fault | None:
    """The weightiest reason to give up one of the two. None if nothing tells them apart."""
    return next(_faults(one, other, overlay), None)


def _faults(one: Closeup, other: Closeup, overlay: Overlay) -> Iterator[Fault]:
    def whichever(flags: tuple[bool, bool], text: str) -> Iterator[Fault]:
        if flags[0] != flags[1]:
            yield Fault(one if flags[0] else other, text)

    yield from whichever(overlay.framed, "framed or a screenshot")
    yield from whichever(overlay.grey, "greyscale")
    yield from whichever(overlay.marked, "watermarked")
    shown = overlay.placement.inverse().overlap().area, overlay.placement.overlap().area  # of the other
    pixels = one.size.prod(), other.size.prod()
    # A crop of the full-size photo is still worth more than a thumbnail of the whole.
    cropped = shown[0] < _UNCROPPED and pixels[0] < 2 * pixels[1], shown[1] < _UNCROPPED and pixels[1] < 2 * pixels[0]
    yield from whichever(cropped, "cropped")

    patches = overlay.patches
    if patches and patches.zoom > 1.02 and _is_enlarged(patches):
        yield Fault(patches.large, "enlarged")
    yield from whichever(overlay.soft, "blurred")
    yield from whichever((pixels[0] < pixels[1], pixels[1] < pixels[0]), "smaller")
    if patches and patches.zoom == 1 and not (one.is_reduced or other.is_reduced):
        yield from _faults_of_encoding(patches)
    yield from whichever((not one.encoding.has_camera_data, not other.encoding.has_camera_data), _STRIPPED)


def _is_enlarged(patches: Patches) -> bool:
    small, large = patches.small, patches.large
    if large.encoding.declared_pixels == small.size.prod() != large.size.prod():
        return True
    if small.encoding.declared_pixels == large.size.prod() != small.size.prod():
        return False
    return is_enlargement(patches, expected=small.encoding.has_camera_data and not large.encoding.has_camera_data)


def _faults_of_encoding(patches: Patches) -> Iterator[Fault]:
    """For two files with the same pixel grid. The finer encoding wins only if it holds something more."""
    fine, coarse = sorted((patches.small, patches.large), key=lambda closeup: closeup.encoding.coarseness)
    only_in_fine, only_in_coarse = unexplained(fine, patches), unexplained(coarse, patches)
    formats = fine.encoding.format, coarse.encoding.format

    if formats[0] in ("HEIF", "other") and coarse.encoding.steps is not None:
        # Phones write HEIF, which people turn into JPEG. WebP and AVIF are mostly made from JPEG.
        is_source = formats[0] == "HEIF" or only_in_coarse < 0.003
        if is_source and not has_passed_on_its_compression(coarse, patches):
            yield Fault(coarse, "converted to JPEG")
        yield Fault(fine, "converted from JPEG")
    if only_in_fine > 0.005 + 10 * only_in_coarse:
        yield Fault(coarse, "more compressed")
    for closeup in (fine, coarse):
        if relative_grain(closeup, patches) < _SOFT:
            yield Fault(closeup, "blurred")
    for closeup, rival in ((fine, coarse), (coarse, fine)):
        if rival.encoding.has_camera_data and not closeup.encoding.has_camera_data:
            yield Fault(closeup, _STRIPPED)
    if only_in_coarse > _CLEAN and fine.encoding.has_profile != coarse.encoding.has_profile:
        yield Fault(coarse if fine.encoding.has_profile else fine, "without its colour profile")
    if fine.encoding.coarseness == coarse.encoding.coarseness:
        return
    # HEIF and WebP have no table of steps to allow for, so there any difference counts as their loss.
    if only_in_fine > (0.0015 + 3 * only_in_coarse if formats[1] == "JPEG" else 0.01):
        yield Fault(coarse, "more compressed")
    yield Fault(fine, "saved again at a higher quality" if formats[0] == "JPEG" else "converted to a lossless format")
