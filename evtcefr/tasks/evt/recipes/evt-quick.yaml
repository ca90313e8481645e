# The quickstart's: a few gentle steps from the ready model, which show training and change little.
base: evt-lora
encoder: evt@1
max_per_label: 60
validation_share: 0.15
epochs: 1
learning_rate: 1.0e-4
frozen_layers: 8
