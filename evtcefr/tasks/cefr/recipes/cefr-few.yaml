# For hundreds of texts, or a few thousand. The card's batch of 128 would give them only a handful of steps.
base: cefr
encoder: FacebookAI/roberta-base
epochs: 2
batch_size: 8
learning_rate: 8.0e-5
warmup_share: 0.1
frozen_layers: 6
decoy_share: 0.15
# In so small a batch, one text of a rare level would outweigh all the others.
class_weights: false
