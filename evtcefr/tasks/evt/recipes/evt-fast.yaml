# The recipe of `evt-fast@1`: the lowest four layers of MiniLM learn from `evt@1`.
base: evt-lora
encoder: sentence-transformers/all-MiniLM-L6-v2
layers: 4
teacher: evt@1
temperature: 3
epochs: 4
batch_size: 64
micro_batch_size: 64
learning_rate: 1.0e-3
frozen_layers: 0
lora_rank: 64
dropout: 0.05
decoy_share: 0.1
