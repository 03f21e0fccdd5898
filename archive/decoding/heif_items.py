"""The items of a HEIF or AVIF file and their properties (ISO/IEC 23008-12), which the decoders do not expose."""

import io
from collections.abc import Iterator

from .containers import LARGEST_BLOCK, Data, Part, boxes


class _Fields(io.BytesIO):
    def number(self, size: int) -> int:
        field = self.read(size)
        if len(field) < size:
            raise ValueError("a box ends early")
        return int.from_bytes(field)


def _children(data: Data, start: int, end: int) -> dict[bytes, Part]:
    return {box.kind: box for box in boxes(data, start, end)}


def _meta(data: Data) -> dict[bytes, Part]:
    meta = next((box for box in boxes(data) if box.kind == b"meta"), None)
    return _children(data, meta.start + 4, meta.end) if meta else {}


def primary_properties(data: Data) -> list[Part]:
    meta = _meta(data)
    if b"pitm" not in meta or b"iprp" not in meta:
        return []
    primary = int.from_bytes(meta[b"pitm"].read(data)[4:])
    parts = _children(data, meta[b"iprp"].start, meta[b"iprp"].end)
    properties = list(boxes(data, parts[b"ipco"].start, parts[b"ipco"].end))
    fields = _Fields(parts[b"ipma"].read(data))
    version, flags = fields.number(1), fields.number(3)
    index_size, index_mask = (2, 0x7FFF) if flags & 1 else (1, 0x7F)
    for _ in range(fields.number(4)):
        item = fields.number(4 if version else 2)
        indices = [fields.number(index_size) & index_mask for _ in range(fields.number(1))]
        if item == primary:
            return [properties[index - 1] for index in indices if 0 < index <= len(properties)]
    return []


def metadata_items(data: Data) -> Iterator[tuple[bytes, bytes]]:
    """The type, `Exif` or `mime`, and the contents of each item of metadata."""
    meta = _meta(data)
    if b"iinf" not in meta or b"iloc" not in meta:
        return
    types = _item_types(data, meta[b"iinf"])
    for item, is_inline, extents in _locations(meta[b"iloc"].read(data)):
        if types.get(item) in (b"Exif", b"mime") and sum(size for _, size in extents) <= LARGEST_BLOCK:
            base = meta[b"idat"].start if is_inline and b"idat" in meta else 0
            yield types[item], b"".join(data[base + start : base + start + size] for start, size in extents)


def _item_types(data: Data, listing: Part) -> dict[int, bytes]:
    count_size = 2 if data[listing.start : listing.start + 1] == b"\0" else 4
    types = {}
    for entry in boxes(data, listing.start + 4 + count_size, listing.end):
        fields = _Fields(entry.read(data))
        version, _flags = fields.number(1), fields.number(3)
        item, _protection = fields.number(4 if version > 2 else 2), fields.number(2)
        types[item] = fields.read(4)
    return types


def _locations(box: bytes) -> Iterator[tuple[int, bool, list[tuple[int, int]]]]:
    """Each item, whether it lies in the `idat` box, and the start and size of its extents."""
    fields = _Fields(box)
    version, _flags = fields.number(1), fields.number(3)
    offset_size, length_size = divmod(fields.number(1), 16)
    base_size, index_size = divmod(fields.number(1), 16)
    id_size = 4 if version == 2 else 2
    for _ in range(fields.number(id_size)):
        item = fields.number(id_size)
        is_inline = version > 0 and fields.number(2) == 1
        _reference, base = fields.number(2), fields.number(base_size)
        extents = []
        for _ in range(fields.number(2)):
            fields.number(index_size if version else 0)
            extents.append((base + fields.number(offset_size), fields.number(length_size)))
        yield item, is_inline, extents
