"""One Predictor behind the Python interface, labeling, evaluation and HTTP."""
