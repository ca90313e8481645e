"""Fine-tuning on Ray Train with DeepSpeed: one code path from one CPU worker to many GPUs."""

from evtcefr.training.driver import TrainedModel, train

__all__ = ["TrainedModel", "train"]
