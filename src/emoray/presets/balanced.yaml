# Small members that err differently: the best score that a laptop gives while you wait.
student: auto
training:
  epochs: 2
  min_steps: 150
  max_steps: 2400
  positive_weight_power: 0.25
  dropout: 0
  freeze_embeddings: true
members:
  - {name: distilroberta, model: distilbert/distilroberta-base}
  - {name: e5-small, model: intfloat/e5-small-v2, learning_rate: 1.5e-4}
  - {name: minilm, model: sentence-transformers/all-MiniLM-L6-v2}
  - linear
