task: pace
encoder: sentence-transformers/all-MiniLM-L6-v2
max_tokens: 32
validation_share: 0.2
epochs: 4
batch_size: 16
learning_rate: 5.0e-3
