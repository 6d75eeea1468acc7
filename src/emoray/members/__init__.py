"""The kinds of model that turn texts into logits."""

import os

# Torch's threads spin while they wait for each other, which slows a busy machine a hundredfold.
# OpenMP reads this as torch is imported.
os.environ.setdefault("GOMP_SPINCOUNT", "2000")
