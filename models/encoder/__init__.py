"""The SigLIP 2 image encoder with its saliency stream, and what makes it fast on a CPU."""
