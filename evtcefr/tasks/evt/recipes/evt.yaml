# The recipe of christiqn/mpnet-EVT-classifier. docs/training.md marks what its card leaves open.
task: evt
encoder: sentence-transformers/all-mpnet-base-v2
max_tokens: 192

validation_share: 0.075
test_share: 0.075
drop_fragments: true

epochs: 12
batch_size: 48
micro_batch_size: 24
learning_rate: 3.0e-5
weight_decay: 0.01
warmup_share: 0.1
layer_decay: 0.9
head_only_epochs: 1
fgm_epsilon: 1.0

monitor: kappa
patience: 4
average_best: 3

loss:
  gamma_positive: 1
  gamma_negative: 4
  margin: 0.05
