"""Telling photos from the other files of an archive."""

import functools

from ..storage.litter import is_hidden

PHOTO, SHARD, UNKNOWN = "photo", "shard", "unknown"
_RAW = "dng cr2 cr3 crw nef nrw arw sr2 srf raf orf rw2 rwl pef srw 3fr iiq mrw dcr kdc erf mos x3f"
RAW_EXTENSIONS = tuple(_RAW.split())
_EXTENSIONS = {
    PHOTO: "jpg jpeg jpe jfif mpo png webp avif avifs heic heif hif jxl jp2 j2k j2c jpf jpx tif tiff gif bmp ppm pgm "
    + _RAW,
    SHARD: "tar",
    "sidecars": "xmp aae thm pp3 dop on1 cos json txt xml cls lrv",
    "videos": "mp4 mov m4v avi mkv mts m2ts mpg mpeg webm wmv 3gp flv",
    "other files": "csv tsv jsonl parquet pdf html md yaml yml py log db ini zip gz tgz npy psd svg wav mp3 "
    "tmp part partial crdownload lance manifest txn arrow idx",
}
_KINDS = {extension: kind for kind, extensions in _EXTENSIONS.items() for extension in extensions.split()}
_HIDDEN = "hidden files and caches"
_SIGNATURES = (
    b"\xff\xd8\xff",
    b"\x89PNG",
    b"GIF8",
    b"II*\0",
    b"MM\0*",
    b"\xff\x0a",
    b"\xff\x4f\xff\x51",
    b"FUJIFILMCCD-RAW",
)
_BRANDS = (b"WEBP", b"heic", b"heix", b"mif1", b"avif", b"avis", b"crx ")
SIGNATURE_BYTES = 16


def has_photo_extension(name: str) -> bool:
    return _KINDS.get(name.strip().rpartition(".")[2].lower()) == PHOTO


def is_raw(name: str) -> bool:
    return name.rpartition(".")[2].lower() in RAW_EXTENSIONS


@functools.lru_cache(maxsize=1024)
def _is_hidden(folder: str) -> bool:
    return any(map(is_hidden, folder.split("/")))


def kind_of(relative_path: str) -> str:
    """PHOTO, SHARD, UNKNOWN where only the content can tell, or else the reason to skip the file."""
    folder, _, name = relative_path.rpartition("/")
    if name.startswith(".") or _is_hidden(folder):
        return _HIDDEN
    _, dot, extension = name.rpartition(".")
    return _KINDS.get(extension.lower(), UNKNOWN) if dot else UNKNOWN


def starts_like_a_photo(head: bytes) -> bool:
    return head.startswith(_SIGNATURES) or head[8:12] in _BRANDS or head[4:8] in (b"JXL ", b"jP  ")
