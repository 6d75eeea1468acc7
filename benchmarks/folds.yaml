# Hyb-Stack with folds, on members small enough for a laptop.
preset: quick
student: false
combiner: hyb-stack
folds: 3
members:
  - {name: minilm, model: sentence-transformers/all-MiniLM-L6-v2, layers: 2}
  - linear
