"""People's ratings and eye fixations, matched to photos and split for training."""
