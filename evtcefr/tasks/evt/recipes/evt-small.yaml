# A small encoder, for minutes on a laptop. In so short a run, FGM costs more than it gives.
base: evt
encoder: sentence-transformers/all-MiniLM-L6-v2
epochs: 3
micro_batch_size: 48
learning_rate: 2.0e-4
head_only_epochs: 0
fgm_epsilon: 0
average_best: 2

# Plain cross-entropy, as in evt-even.
loss:
  gamma_positive: 0
  gamma_negative: 0
  margin: 0
