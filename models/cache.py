"""Where photoray keeps what it derives from published weights, such as compiled graphs."""

import os
from pathlib import Path

from platformdirs import user_cache_path


def cache_folder() -> Path:
    return Path(os.environ.get("PHOTORAY_CACHE") or user_cache_path("photoray"))
