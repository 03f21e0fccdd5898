"""The tower with SigLIP 2's published weights."""

from safetensors import safe_open

from .checkpoint import WEIGHTS_FILE, check_weights, checkpoint_folder
from .tower import Tower, tower_from_timm

_PREFIX = "visual.trunk."


def load_tower() -> Tower:
    path = checkpoint_folder() / WEIGHTS_FILE
    check_weights(path)
    with safe_open(path, "pt") as file:
        names = [name for name in file.keys() if name.startswith(_PREFIX)]  # noqa: SIM118
        return tower_from_timm({name.removeprefix(_PREFIX): file.get_tensor(name) for name in names})
