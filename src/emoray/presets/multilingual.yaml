# For text that is not English. The linear member carries languages that the encoders barely know.
training:
  epochs: 3
  min_steps: 650
  max_steps: 3000
  batch_size: 16
  learning_rate: 1.2e-4
  layers: 6
  positive_weight_power: 0.5
  dropout: 0
  freeze_embeddings: true
members:
  - {name: mbert, model: google-bert/bert-base-multilingual-cased}
  - {name: minilm, model: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2, layers: null}
  - linear
