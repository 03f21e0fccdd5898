"""Bringing the table up to date: plan, run, commit."""
