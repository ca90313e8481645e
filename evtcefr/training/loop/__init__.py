"""The training loop on DeepSpeed. Nothing here knows Ray."""
