"""Networks, losses, metrics, runtimes and shipped weights. Arrays in, arrays out."""
