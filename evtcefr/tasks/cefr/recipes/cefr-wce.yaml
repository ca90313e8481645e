# The card's sister baseline: weighted cross-entropy alone.
base: cefr
loss:
  ordinal_weight: 0
