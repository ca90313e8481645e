# Move a CEFR model to your raters' scale, from a few hundred ratings. Only its output layer is fitted anew.
# Name that model with --set encoder=RUN.
base: cefr
encoder: FacebookAI/roberta-base
epochs: 0
regression_head: true
repeated_rows: 64
