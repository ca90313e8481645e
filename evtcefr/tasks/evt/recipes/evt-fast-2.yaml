# The recipe of `evt-fast@2`: `evt-fast@1` learns on, from `evt@2`.
base: evt-lora
encoder: evt-fast@1
teacher: evt@2
temperature: 2
validation_share: 0.01
epochs: 5
batch_size: 64
micro_batch_size: 64
learning_rate: 1.5e-3
frozen_layers: 0
lora_rank: 40
dropout: 0
decoy_share: 0.03
