"""Choosing rows by condition or by name, and describing the table."""
