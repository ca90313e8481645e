# For a few hundred texts on a laptop: a small encoder, and batches small enough to give it many steps.
base: cefr
encoder: distilbert/distilroberta-base
epochs: 1
batch_size: 8
learning_rate: 1.0e-4
warmup_share: 0.1
layer_decay: 0.9
