"""Training with a frozen encoder: each text is read once, and the head is then fitted in closed form."""
