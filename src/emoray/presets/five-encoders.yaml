# The recipe of the credibility-confidence paper, from its table 1.
combiner: credibility
training:
  epochs: 4
  batch_size: 32
  learning_rate: 2.0e-5
  warmup: 500
  weight_decay: 0.01
  max_length: 256
  class_weight_power: 1
  keep_best: macro-f1
  patience: null
members:
  - google-bert/bert-base-uncased
  - FacebookAI/roberta-base
  - distilbert/distilbert-base-uncased
  - microsoft/deberta-v3-base
  - google/electra-base-discriminator
