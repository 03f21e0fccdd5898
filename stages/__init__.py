"""The stages and the scorer: photos in, rows out."""
