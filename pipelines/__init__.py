"""The jobs that can run on Ray Data."""
