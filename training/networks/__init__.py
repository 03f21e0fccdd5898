"""Training the two-stream paper's whole networks from pixels."""
