"""Defaults that the command line and the Python API share. Free of imports, so that `--help` stays quick."""

TABLE = "photoray.lance"
