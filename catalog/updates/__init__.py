"""Bringing the table up to date: what it holds, committing results, and following moved photos."""
