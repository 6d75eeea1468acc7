"""A run's settings: their schema, and how presets, files and flags add up to them."""
