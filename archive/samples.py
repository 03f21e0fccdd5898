"""A few photos for a first run, from those that scikit-image installs."""

from importlib.util import find_spec
from pathlib import Path

from .storage import canonical, store_for

_NAMES = (
    *("astronaut.png", "brick.png", "camera.png", "chelsea.png", "clock_motion.png", "coffee.png", "coins.png"),
    *("grass.png", "hubble_deep_field.jpg", "motorcycle_left.png", "page.png", "rocket.jpg"),
)


def sample_photos() -> list[Path]:
    package = find_spec("skimage")
    assert package and package.origin
    return [Path(package.origin).parent / "data" / name for name in _NAMES]


def copy_samples(location: str) -> str:
    folder = canonical(location)
    store = store_for(folder)
    for photo in sample_photos():
        if not store.stat(f"{folder}/{photo.name}"):
            store.write(f"{folder}/{photo.name}", photo.read_bytes())
    return folder
