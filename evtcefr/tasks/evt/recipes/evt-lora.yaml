# The recipe of `evt@1`: plain cross-entropy, and a low-rank update of the upper eight layers.
base: evt-even
validation_share: 0.03
test_share: 0
epochs: 2
batch_size: 32
learning_rate: 7.0e-4
layer_decay: 1
lora_rank: 16
drop_fragments: false
decoy_share: 0.2
