"""``evtcefr items``."""
