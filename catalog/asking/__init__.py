"""Answering questions about a photo, with the table's models and corrections."""
