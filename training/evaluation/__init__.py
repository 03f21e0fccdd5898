"""Comparing models on held-out ratings or fixations."""
