"""What a model reads of a table: which columns hold the texts, and where each row stands in its file."""
