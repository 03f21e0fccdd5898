"""A report on the archive, as one HTML file."""
