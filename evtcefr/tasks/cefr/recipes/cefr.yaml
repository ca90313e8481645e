# The recipe of MohammadKhosravi/roberta-large-cefr-classifier-JointLoss.
# docs/training.md marks what its card leaves open.
task: cefr
encoder: FacebookAI/roberta-large
max_tokens: 512

validation_share: 0.1
max_per_label: 25000

epochs: 4
batch_size: 128
learning_rate: 2.0e-5
seed: 42

monitor: qwk
class_weights: true
loss:
  ordinal_weight: 0.5
