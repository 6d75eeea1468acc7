# The fixed ensemble on which prediction speed is measured.
preset: balanced
combiner: credibility
student: true
training: {keep_best: macro-f1}
members:
  - {name: a, model: sentence-transformers/all-MiniLM-L6-v2, learning_rate: 2.0e-4, epochs: 2}
  - {name: b, model: intfloat/e5-small-v2, learning_rate: 1.5e-4, epochs: 1}
  - {name: c, model: distilbert/distilbert-base-uncased, learning_rate: 1.0e-4, epochs: 1}
