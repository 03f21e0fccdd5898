"""Ratings files, the training loop, recipes and evaluation."""
