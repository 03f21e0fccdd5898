"""Photos that a caller has decoded already."""

import numpy as np
from PIL import Image

from ...errors import PhotoError


def image_from_array(values: np.ndarray) -> Image.Image:
    """Height × width, with 1 to 4 channels last or none: uint8, uint16, or floats from 0 to 1."""
    if values.ndim == 3 and values.shape[2] == 1:
        values = values[:, :, 0]
    if not values.size or not (values.ndim == 2 or (values.ndim == 3 and values.shape[2] <= 4)):
        raise PhotoError(f"an array must be height × width × 3, with the channels last, not {values.shape}")
    if values.dtype == np.uint16:
        values = (values >> 8).astype(np.uint8)
    elif values.dtype.kind == "f" and values.min() >= 0 and values.max() <= 1:
        values = (values * 255 + 0.5).astype(np.uint8)
    elif values.dtype != np.uint8:
        raise PhotoError(
            f"an array must hold uint8, uint16, or floats from 0 to 1; convert these {values.dtype} values"
        )
    return Image.fromarray(values)
