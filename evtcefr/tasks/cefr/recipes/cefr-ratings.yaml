# For your own ratings, from 30 texts up: levels, several raters' means, or scores on any rubric.
# The encoder reads each text once, and the ready model counts as one more corpus.
method: ridge
task: cefr
encoder: cefr@2
