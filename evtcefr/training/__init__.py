"""Fine-tuning on Ray Train with DeepSpeed: one code path from one CPU worker to many GPUs."""
