"""Statistics on labels and predictions, their intervals, and leakage checks. Nothing here runs a model."""
