"""Training models that answer questions."""
