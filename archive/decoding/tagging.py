"""Whether a person has put a rating or keywords inside a photo."""

import re

from .containers import Data
from .embedded import EXIF, IPTC, XMP, metadata_blocks, tiff_tags

# Any prefix counts, since Windows, digiKam and Lightroom each have properties of their own. A rating of 0 is none,
# which cameras write, and -1 is a rejection.
_XMP_RATING = re.compile(rb""":Rating(?:Percent)?\s*(?:=\s*["']|(?:\s[^<>]{0,200})?>)\s*[-+]?0*[1-9]""")
_XMP_KEYWORDS = re.compile(
    rb":(?:subject|hierarchicalSubject|TagsList|LastKeywordXMP|Keywords)"
    rb"""(?:\s*=\s*["']\s*[^"'\s]|(?:\s[^<>]{0,200})?(?<!/)>\s*(?:<\w+:(?:Bag|Seq|Alt|li)\b[^<>]{0,200}>\s*){0,4}[^<\s])"""
)
_IPTC_KEYWORD = re.compile(rb"\x1c\x02\x19\x00[^\x00]")  # record 2, dataset 25, and a length that is not zero
_RATING, _RATING_PERCENT, _XP_KEYWORDS = 0x4746, 0x4749, 0x9C9E


def is_rated_or_tagged(photo: Data) -> bool:
    return any(_CHECKS[kind](block) for kind, block in metadata_blocks(photo))


def _in_xmp(block: Data) -> bool:
    text = block[:].replace(b"\0", b"")  # which makes UTF-16 searchable too
    return bool(_XMP_RATING.search(text) or _XMP_KEYWORDS.search(text))


def _in_exif(block: Data) -> bool:
    tags = tiff_tags(block, {_RATING, _RATING_PERCENT, _XP_KEYWORDS})
    return any(value.strip(b"\0") for value in tags.values())


def _in_iptc(block: Data) -> bool:
    return bool(_IPTC_KEYWORD.search(block[:]))


_CHECKS = {XMP: _in_xmp, EXIF: _in_exif, IPTC: _in_iptc}
