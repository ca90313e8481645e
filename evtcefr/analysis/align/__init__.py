"""``evtcefr align``: texts against a target level."""
