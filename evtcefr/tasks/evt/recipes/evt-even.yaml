# Plain cross-entropy. The card's loss forgives a wrong construct, so at 0.50 it finds too few OTHER items.
base: evt
epochs: 2
micro_batch_size: 48
learning_rate: 1.5e-4
head_only_epochs: 0
frozen_layers: 4
fgm_epsilon: 0
average_best: 0

loss:
  gamma_positive: 0
  gamma_negative: 0
  margin: 0
