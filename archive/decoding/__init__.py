"""Bytes of any ordinary photo to upright sRGB pixels."""
