"""Finding photos in the table: by words, by likeness and by rank."""
