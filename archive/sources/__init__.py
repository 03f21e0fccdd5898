"""Listing the photos of a folder, glob, tar shard or manifest."""
