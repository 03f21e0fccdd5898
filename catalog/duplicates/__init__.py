"""Copies and bursts. The stored vectors propose groups, and their members' pixels settle them."""
