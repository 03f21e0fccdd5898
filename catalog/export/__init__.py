"""Handing results on: data files, XMP sidecars and the HTML report."""
