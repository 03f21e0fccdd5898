"""Where photos and results live: storage, listing, decoding and the table."""
