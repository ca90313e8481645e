"""``evtcefr export``: a model for other runtimes."""
