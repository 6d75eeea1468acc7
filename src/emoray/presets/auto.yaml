# The members and their epochs are planned for the data, the machine and the time.
student: auto
cross_validate_below: 3000
training:
  head: probe
  epochs: 2
  min_steps: 150
  max_steps: 2400
  keep_best: last
  positive_weight_power: 0.25
  dropout: 0
  freeze_embeddings: true
members: [linear]
few_rows:
  training: {epochs: 4, batch_size: 16}
