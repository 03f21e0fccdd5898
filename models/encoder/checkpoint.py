"""Finding the SigLIP 2 checkpoint, and its dimensions."""

import logging
import os
from pathlib import Path

from ...errors import PhotorayError

log = logging.getLogger(__name__)
REPOSITORY = "timm/ViT-B-16-SigLIP2-256"
WEIGHTS_FILE = "open_clip_model.safetensors"
SIDE = 256  # of the input, in pixels
GRID = 16  # patches along a side
WIDTH = 768  # of a token, and of every stored vector
SALIENCY_SIDE = 32
PATCHES = GRID // 2  # along a side of the coarse grid of tokens that question answering sees


def checkpoint_folder(with_text: bool = False) -> Path:
    """PHOTORAY_ENCODER if set, else the Hugging Face cache, which is filled on first use."""
    names = [WEIGHTS_FILE]
    if with_text:
        names += ["open_clip_config.json", "special_tokens_map.json", "tokenizer.json", "tokenizer_config.json"]
    if chosen := os.environ.get("PHOTORAY_ENCODER"):
        if absent := [name for name in names if not Path(chosen, name).is_file()]:
            raise PhotorayError(f"PHOTORAY_ENCODER is {chosen}, which holds no {absent[0]} from {REPOSITORY}.")
        return Path(chosen)
    paths = [_download(name) for name in names]
    return paths[0].parent


def _download(name: str) -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    cached = try_to_load_from_cache(REPOSITORY, name)
    if isinstance(cached, str):
        return Path(cached)
    if name == WEIGHTS_FILE:
        log.info("Downloading the encoder, 1.5 GB, once.")
    try:
        return Path(hf_hub_download(REPOSITORY, name))
    except Exception as error:  # the hub's client raises from several unrelated families
        raise PhotorayError(
            f"Cannot download {REPOSITORY} from Hugging Face ({type(error).__name__}). "
            "Check the connection, or set PHOTORAY_ENCODER to a folder with its files."
        ) from error
