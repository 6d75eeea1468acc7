"""The model folder, and predicting with it."""
