"""Fine detail and exposure: what is measured in the pixels, and the flaws that follow from it."""
