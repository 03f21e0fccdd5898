"""The tower with SigLIP 2's published weights."""

import xxhash
from safetensors import SafetensorError, safe_open
from torch import Tensor

from ...errors import PhotorayError
from .checkpoint import REPOSITORY, WEIGHTS_FILE, checkpoint_folder
from .tower import Tower, tower_from_timm

# The shipped heads and int8 ranges hold only for these exact weights.
_DIGEST = "e77d227e7b5b2f55"


def load_tower() -> Tower:
    return tower_from_timm(_read_checkpoint())


def _read_checkpoint() -> dict[str, Tensor]:
    path, prefix = checkpoint_folder() / WEIGHTS_FILE, "visual.trunk."
    try:
        with safe_open(path, "pt") as file:
            names = sorted(name for name in file.keys() if name.startswith(prefix))  # noqa: SIM118
            weights = {name.removeprefix(prefix): file.get_tensor(name) for name in names}
    except (OSError, SafetensorError) as error:
        raise PhotorayError(f"{path} is damaged ({error}). Delete it and download it again.") from error
    digest = xxhash.xxh3_64()
    for tensor in weights.values():
        digest.update(tensor.float().numpy().data)
    if digest.hexdigest() != _DIGEST:
        raise PhotorayError(f"{path} is not the {REPOSITORY} checkpoint that photoray's heads were trained on.")
    return weights
