"""Answering questions about a photo, from its measurements and people's corrections."""
