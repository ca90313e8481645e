"""``evtcefr rate``: a class's essays."""
