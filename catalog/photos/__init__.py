"""From rows back to their photos and thumbnails."""
