"""Where photos live: storage, listing and decoding."""
