"""All that knows Lance: the table, its history, people's input, and every way to read it."""
