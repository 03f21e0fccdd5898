"""What people have said about photos: corrections of labels, and ratings."""

from .correcting import Correction, choices, correct, rate
from .record import erase_people, own_ratings

__all__ = ["Correction", "choices", "correct", "erase_people", "own_ratings", "rate"]
