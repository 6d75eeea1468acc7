# The recipe of the Hyb-Stack paper.
combiner: hyb-stack
metric: weighted-f1
training:
  epochs: 11
  batch_size: 16
  learning_rate: 2.0e-5
  max_length: 128
  class_weight_power: 0
  keep_best: loss
  patience: 2
members:
  - google-bert/bert-base-uncased
  - distilbert/distilbert-base-uncased
  - FacebookAI/roberta-base
  - google-bert/bert-base-multilingual-cased
