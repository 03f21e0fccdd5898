"""Saying why a photo scores as it does, and how to crop it."""
