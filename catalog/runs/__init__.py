"""A command's turn at a table, and its summary."""
