"""From a user's table to tokenised training rows."""
