"""``evtcefr progress``: learners' levels over time."""
