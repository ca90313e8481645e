# The card's techniques on a small encoder: minutes on a laptop.
base: evt
encoder: sentence-transformers/all-MiniLM-L6-v2
epochs: 3
micro_batch_size: 48
learning_rate: 2.0e-4
head_only_epochs: 0
average_best: 2
