"""Finding the blocks of XMP, EXIF and IPTC in a file, by seeking and without decoding it."""

import contextlib
import struct
from collections.abc import Iterator

from .containers import (
    LARGEST_BLOCK,
    PNG_SIGNATURE,
    PNG_TEXT,
    Data,
    boxes,
    inflate,
    jpeg_segments,
    png_chunks,
    png_text,
    riff_chunks,
)
from .heif_items import metadata_items

XMP, EXIF, IPTC = "XMP", "EXIF", "IPTC"
Block = tuple[str, Data]  # an EXIF block is a TIFF file; an IPTC block may be wrapped in Photoshop resources
JPEG_XL_SIGNATURES = (b"\xff\x0a", b"\0\0\0\x0cJXL ")
CANON_MAIN, CANON_EXIF = b"CMT1", b"CMT2"

_TIFF_LIKE = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+", b"IIRO", b"IIRS", b"MMOR", b"IIU\0")
_TIFF_BLOCKS = {700: XMP, 33723: IPTC, 34377: IPTC}
_PANASONIC_PREVIEW = 46
_TIFF_TYPE_SIZES = {3: 2, 4: 4, 8: 2, 9: 4}  # the tags read here are otherwise of bytes
_APP1, _APP13 = b"\xe1", b"\xed"
_XMP_HEADER, _EXTENDED_XMP_HEADER = b"http://ns.adobe.com/xap/1.0/\0", b"http://ns.adobe.com/xmp/extension/\0"
_UUID_BLOCKS = {
    bytes.fromhex("be7acfcb97a942e89c71999491e3afac"): XMP,
    bytes.fromhex("33c7a4d2b81d4723a0baf1a3e097ad38"): IPTC,
    b"JpgTiffExif->JP2": EXIF,
}
_CANON_UUID = bytes.fromhex("85c0b687820f11e08111f4ce462b6a48")
_RAW_PROFILES = {b"exif": EXIF, b"app1": EXIF, b"xmp": XMP, b"iptc": IPTC, b"8bim": IPTC}
_SEARCHED_BYTES = 1 << 19


def metadata_blocks(data: Data) -> Iterator[Block]:
    """Those that come before any damage to the file's structure."""
    with contextlib.suppress(ValueError, struct.error):
        for kind, block in _blocks(data):
            yield kind, block
            if kind == EXIF:
                yield from _in_tiff(block)


def _blocks(data: Data) -> Iterator[Block]:
    head = data[:16]
    if head.startswith(b"\xff\xd8"):
        yield from _in_jpeg(data)
    elif head.startswith(PNG_SIGNATURE):
        yield from _in_png(data)
    elif head.startswith(b"RIFF"):
        yield from _in_webp(data)
    elif head.startswith(_TIFF_LIKE):
        yield EXIF, data
    elif head[4:8] in (b"ftyp", b"JXL ", b"jP  "):
        yield from _in_boxes(data)
    elif head.startswith(b"FUJIFILM"):
        yield from _in_jpeg(data, int.from_bytes(data[84:88]))
    elif not head.startswith((*JPEG_XL_SIGNATURES, b"BM")):  # these two have no room for any
        # GIF and the oldest RAW formats hold XMP as plain text, near one end.
        yield XMP, data[:_SEARCHED_BYTES]
        yield XMP, data[max(_SEARCHED_BYTES, len(data) - _SEARCHED_BYTES) : len(data)]


def tiff_tags(tiff: Data, wanted: set[int]) -> dict[int, bytes]:
    """Values from the first directory. Pillow would read every tag, and one may hold all of Photoshop's layers."""
    order = "<" if tiff[:2] == b"II" else ">"
    is_big = tiff[2:4] in (b"+\0", b"\0+")
    offset = struct.Struct(order + ("Q" if is_big else "I"))
    count = struct.Struct(order + ("Q" if is_big else "H"))
    entry = struct.Struct(order + ("HHQ8s" if is_big else "HHI4s"))
    values = {}
    with contextlib.suppress(struct.error):
        [start] = offset.unpack(tiff[offset.size : 2 * offset.size])
        [entries] = count.unpack(tiff[start : start + count.size])
        start += count.size
        for tag, kind, length, value in entry.iter_unpack(tiff[start : start + min(entries, 65535) * entry.size]):
            size = min(length * _TIFF_TYPE_SIZES.get(kind, 1), LARGEST_BLOCK)
            if tag in wanted:
                [place] = offset.unpack(value)
                values[tag] = value[:size] if size <= len(value) else tiff[place : place + size]
    return values


def canon_directories(data: Data) -> dict[bytes, bytes]:
    """The TIFF blocks of a CR3 file, by name."""
    if data[4:12] != b"ftypcrx ":
        return {}
    return {
        box.kind: box.read(data)
        for movie in boxes(data)
        if movie.kind == b"moov"
        for canon in boxes(data, movie.start, movie.end)
        if data[canon.start : canon.start + 16] == _CANON_UUID
        for box in boxes(data, canon.start + 16, canon.end)
        if box.kind in (CANON_MAIN, CANON_EXIF)
    }


def _in_tiff(tiff: Data) -> Iterator[Block]:
    for tag, value in tiff_tags(tiff, {*_TIFF_BLOCKS, _PANASONIC_PREVIEW}).items():
        if tag == _PANASONIC_PREVIEW:
            yield from _in_jpeg(value)
        else:
            yield _TIFF_BLOCKS[tag], value


def _in_jpeg(data: Data, start: int = 0) -> Iterator[Block]:
    xmp, iptc = [], []  # either may run over several segments
    for segment in jpeg_segments(data, start + 2):
        if segment.kind == _APP13:
            iptc.append(segment.read(data).removeprefix(b"Photoshop 3.0\0"))
        elif segment.kind == _APP1:
            contents = segment.read(data)
            if contents.startswith(b"Exif\0"):
                yield EXIF, contents[6:]
            elif contents.startswith(_XMP_HEADER):
                xmp.append(contents[len(_XMP_HEADER) :])
            elif contents.startswith(_EXTENDED_XMP_HEADER):
                xmp.append(contents[len(_EXTENDED_XMP_HEADER) + 40 :])  # after a digest, a length and an offset
    yield XMP, b"".join(xmp)
    yield IPTC, b"".join(iptc)


def _in_png(data: Data) -> Iterator[Block]:
    for chunk in png_chunks(data):
        if chunk.kind == b"eXIf":
            yield EXIF, _without_exif_header(chunk.read(data))
        elif chunk.kind in PNG_TEXT:
            keyword, text = png_text(data, chunk)
            if keyword == b"XML:com.adobe.xmp":
                yield XMP, text
            elif kind := _RAW_PROFILES.get(keyword.lower().removeprefix(b"raw profile type ")):
                # ImageMagick's convention: a name, a length, then hexadecimal digits.
                yield kind, _without_exif_header(bytes.fromhex(b"".join(text.split()[2:]).decode()))


def _in_webp(data: Data) -> Iterator[Block]:
    for chunk in riff_chunks(data):
        if chunk.kind == b"EXIF":
            yield EXIF, _without_exif_header(chunk.read(data))
        elif chunk.kind.startswith(b"XMP"):
            yield XMP, chunk.read(data)


def _in_boxes(data: Data) -> Iterator[Block]:
    for box in boxes(data):
        label = data[box.start : box.start + 16] if box.kind in (b"uuid", b"brob") else b""
        if box.kind == b"uuid" and label in _UUID_BLOCKS:
            yield _UUID_BLOCKS[label], _without_exif_header(box.read(data)[16:])
        elif box.kind in (b"Exif", b"xml "):
            yield _boxed(box.kind, box.read(data))
        elif box.kind == b"brob" and label[:4] in (b"Exif", b"xml "):
            yield _boxed(label[:4], _unbrotli(box.read(data)[4:]))
    for kind, contents in metadata_items(data):
        yield _boxed(kind, contents)
    if main := canon_directories(data).get(CANON_MAIN):
        yield EXIF, main


def _boxed(kind: bytes, contents: bytes) -> Block:
    if kind == b"Exif":  # it starts with the distance to its TIFF header
        return EXIF, _without_exif_header(contents[4 + int.from_bytes(contents[:4]) :])
    return XMP, inflate(contents) or contents  # HEIF allows either


def _without_exif_header(block: bytes) -> bytes:
    return block.removeprefix(b"Exif\0\0")


def _unbrotli(compressed: bytes) -> bytes:
    """Empty if it is damaged or too large."""
    import imagecodecs

    try:
        return bytes(imagecodecs.brotli_decode(compressed, out=LARGEST_BLOCK))
    except RuntimeError:
        return b""
