"""``evtcefr similar``."""
