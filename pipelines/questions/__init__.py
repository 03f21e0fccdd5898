"""Building question sets from a labelled table."""
