"""``evtcefr screen``."""
