# The recipe of `evt@2`: `evt@1` learns on, from soft labels in the columns p_cost and so on.
base: evt-lora
encoder: evt@1
soft_labels: p_
temperature: 1
validation_share: 0.01
epochs: 1
lora_rank: 8
dropout: 0.05
decoy_share: 0.08
