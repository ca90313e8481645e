"""A user's codebook, read from its table or from a column of labels."""
