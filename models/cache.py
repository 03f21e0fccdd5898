"""Where photoray keeps what it derives from published weights, such as compiled graphs."""

import os
from pathlib import Path


def cache_folder() -> Path:
    from platformdirs import user_cache_path  # only here, since the GPU path runs without it

    return Path(os.environ.get("PHOTORAY_CACHE") or user_cache_path("photoray"))
