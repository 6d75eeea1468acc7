# Cheap members with a student, to see what a cascade gives up on rare labels.
preset: balanced
student: true
distillation: {epochs: 1}
training: {epochs: 1, cpus: 1, learning_rate: 3.0e-4}
members:
  - {name: minilm, model: sentence-transformers/all-MiniLM-L6-v2, layers: 4}
  - {name: e5-small, model: intfloat/e5-small-v2, layers: 3}
  - linear
