"""Models of a user's codebook: ``evtcefr codebook``, and where ``evtcefr train codebook`` starts from."""
