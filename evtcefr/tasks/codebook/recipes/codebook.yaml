# Any set of labels. `encoder` may name a model from `evtcefr codebook`, whose answers training then starts at.
task: codebook
encoder: sentence-transformers/all-mpnet-base-v2
max_tokens: 256
dropout: 0

validation_share: 0.15

epochs: 4
batch_size: 16
learning_rate: 4.0e-4
warmup_share: 0.1
lora_rank: 8
