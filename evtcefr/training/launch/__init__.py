"""Start the workers on Ray Train, and pass on what they report."""
