"""The stages of `photoray score`."""
