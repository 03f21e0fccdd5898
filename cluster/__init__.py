"""Starting or joining Ray, and sizing work to what it has."""
