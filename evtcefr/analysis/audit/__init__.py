"""A person codes a sample of a labelled corpus: to correct the shares, or to settle doubtful rows."""
