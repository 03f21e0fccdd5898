"""What people have said about photos: corrections of labels, and ratings."""

from .correcting import Correction, choices, correct, own_ratings, rate

__all__ = ["Correction", "choices", "correct", "own_ratings", "rate"]
