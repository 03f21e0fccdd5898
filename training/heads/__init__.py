"""Training what sits on the encoder: score heads and the saliency decoder."""
