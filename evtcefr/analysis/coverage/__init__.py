"""``evtcefr coverage``: which constructs an item pool measures."""
