"""The shipped encoder, SigLIP 2 B/16: its revision, sizes, outputs and thresholds, and where its files are found."""

import contextlib
import hashlib
import logging
import os
from pathlib import Path

import xxhash

from ...errors import PhotorayError
from ..cache import cache_folder

log = logging.getLogger(__name__)

# The shipped heads, the int8 ranges and the thresholds below hold only for these exact weights.
REPOSITORY = "timm/ViT-B-16-SigLIP2-256"
REVISION = "fb14461786ff5cd7b18210817522546f28c7143a"
WEIGHTS_FILE = "open_clip_model.safetensors"
WEIGHTS_BYTES = 1_500_971_152
_WEIGHTS_DIGEST = "9e70bad57c201af4"  # XXH3 of the whole file
_TEXT_FILES = ("open_clip_config.json", "special_tokens_map.json", "tokenizer.json", "tokenizer_config.json")

SIDE = 256  # of the input, in pixels
GRID = 16  # patches along a side
WIDTH = 768  # of a token, and of every stored vector
SALIENCY_SIDE = 32
PATCHES = GRID // 2  # along a side of the coarse grid of tokens that question answering sees

# How many numbers each output has for one photo.
OUTPUTS = {
    "embedding": WIDTH,  # in the space shared with text
    "scene_vector": WIDTH,  # the mean of the late patch tokens
    "gaze_vector": WIDTH,  # the same, weighted by saliency
    "texture_vector": WIDTH,  # the mean of the early patch tokens
    "saliency": SALIENCY_SIDE**2,
    "patches": PATCHES**2 * WIDTH,
}

# The least cosine between two photos' vectors at which they count as:
SAME_SCENE = 0.8  # frames of one burst (embedding)
NEAR_REPEAT = 0.85  # too alike for both to be in a varied selection (embedding)
POSSIBLE_COPY = 0.935  # worth comparing pixel by pixel (scene, gaze and texture vectors together)
FAINT_COPY = 0.83  # the same, if no other photo is nearly as close: a grey copy or a screenshot
SAME_PICTURE = 0.965  # too alike to lie on both sides of a training split (scene_vector)
CERTAIN_COPY = 0.98  # copies, where the pixels cannot be compared (scene_vector)


def checkpoint_folder(with_text: bool = False) -> Path:
    """PHOTORAY_ENCODER if set, else the Hugging Face cache, which is filled on first use."""
    names = [WEIGHTS_FILE, *_TEXT_FILES] if with_text else [WEIGHTS_FILE]
    if chosen := os.environ.get("PHOTORAY_ENCODER"):
        if absent := [name for name in names if not os.path.isfile(Path(chosen, name))]:
            raise PhotorayError(f"PHOTORAY_ENCODER is {chosen}, which holds no {absent[0]} from {REPOSITORY}.")
        check_weights(Path(chosen, WEIGHTS_FILE))
        return Path(chosen)
    paths = [_download(name) for name in names]
    return paths[0].parent


def check_chosen_encoder() -> None:
    """Fails if PHOTORAY_ENCODER is set and does not hold the encoder. Downloads nothing."""
    if os.environ.get("PHOTORAY_ENCODER"):
        checkpoint_folder()


def check_weights(path: Path) -> None:
    """A file that passes is noted in the cache, and is not read again until it changes."""
    try:
        info = path.stat()
        identity = f"{path.resolve()} {info.st_size} {info.st_mtime_ns} {info.st_ctime_ns} {_WEIGHTS_DIGEST}"
        note = cache_folder() / f"checked-{xxhash.xxh3_64_hexdigest(os.fsencode(identity))}"
        if os.path.exists(note):
            return
        is_right = info.st_size == WEIGHTS_BYTES and _digest(path) == _WEIGHTS_DIGEST
    except OSError as error:
        raise PhotorayError(f"Cannot read {path}: {error.strerror}.") from error
    if not is_right:
        raise PhotorayError(
            f"{path} is damaged, or is not the {REPOSITORY} checkpoint that photoray's heads were trained on. "
            f"Download revision {REVISION[:7]} again, or correct PHOTORAY_ENCODER if you have set it."
        )
    with contextlib.suppress(OSError):  # with a read-only cache the check is merely repeated
        note.parent.mkdir(parents=True, exist_ok=True)
        note.touch()


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, xxhash.xxh3_64).hexdigest()  # pyright: ignore[reportArgumentType]


def _download(name: str) -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    cached = try_to_load_from_cache(REPOSITORY, name, revision=REVISION)
    if isinstance(cached, str):
        return Path(cached)
    if name == WEIGHTS_FILE:
        log.info("Downloading the encoder, %.1f GB, once.", WEIGHTS_BYTES / 1e9)
    try:
        return Path(hf_hub_download(REPOSITORY, name, revision=REVISION))
    except Exception as error:  # the hub's client raises from several unrelated families
        raise PhotorayError(
            f"Cannot download {REPOSITORY} from Hugging Face ({type(error).__name__}). "
            "Check the connection, or set PHOTORAY_ENCODER to a folder with its files."
        ) from error
