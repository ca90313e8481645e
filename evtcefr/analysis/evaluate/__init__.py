"""``evtcefr evaluate``: how well a model, or a second set of labels, agrees with the reference."""
