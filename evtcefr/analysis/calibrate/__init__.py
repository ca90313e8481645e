"""``evtcefr calibrate``: probabilities that are chances, and sets of labels."""
