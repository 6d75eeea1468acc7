# Small members, for a first result in minutes on a laptop.
student: auto
training:
  epochs: 2
  min_steps: 150
  max_steps: 3000
  class_weight_power: 0.25
  positive_weight_power: 0.25
  dropout: 0
  freeze_embeddings: true
members:
  - {name: minilm, model: sentence-transformers/all-MiniLM-L6-v2, layers: 4}
  - {name: e5-small, model: intfloat/e5-small-v2, layers: 4}
cross_validate_below: 3000
few_rows:
  training: {head: probe, epochs: 3, batch_size: 16, keep_best: last, class_weight_power: 0.5}
  members:
    - {name: minilm, model: sentence-transformers/all-MiniLM-L6-v2, learning_rate: 3.0e-4}
    - {name: e5-small, model: intfloat/e5-small-v2, layers: 4, learning_rate: 3.0e-4}
    - {name: mpnet-probe, model: "probe:sentence-transformers/all-mpnet-base-v2"}
    - linear
