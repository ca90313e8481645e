"""``evtcefr adapt``: a CEFR model on the user's own scale."""
