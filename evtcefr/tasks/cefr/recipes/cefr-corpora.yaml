# The recipe of the ready model cefr@2. Its card says how the settings were chosen.
method: ridge
task: cefr
encoder: FacebookAI/roberta-base
layers: 8
precision: int8

corpora:
  zaebuc: {}
  cefr_asag:
    weight: 0.5
    rater_columns: [examiner_1, examiner_2, examiner_3]
  kupa_keys:
    rater_columns: [score]
    a1_and_c2: [1.5, 11.5]
  ellipse_train:
    max_rows: 1800
traits: [cohesion, syntax, vocabulary, phraseology, grammar, conventions]
licence: >-
  CC BY-NC-SA 4.0, for non-commercial use, since it learnt from CEFR-ASAG (Tack et al. 2017), ELLIPSE
  (Crossley et al. 2023), KUPA-KEYS (Velentzas et al. 2024) and ZAEBUC (Habash and Palfreyman 2022)

spread: 1.5
decoys: 800
