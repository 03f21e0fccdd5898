"""The jobs: scoring, queries, training and evaluation."""
