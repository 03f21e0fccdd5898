"""The Lance table that holds the results."""
