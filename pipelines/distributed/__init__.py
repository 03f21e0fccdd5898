"""Work on a table, done by a Ray cluster's workers."""
