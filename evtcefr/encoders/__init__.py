"""From texts to hidden states, without padding. Both tasks' networks are built on this."""
