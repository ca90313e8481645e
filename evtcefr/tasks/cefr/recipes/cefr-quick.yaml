# The quickstart's: a few gentle steps from the ready model, which show training and change little.
base: cefr-few
encoder: cefr@1
max_per_label: 10
validation_share: 0.2
epochs: 1
learning_rate: 2.0e-5
lora_rank: 8
decoy_share: 0
