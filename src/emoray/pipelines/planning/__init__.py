"""Choosing a run's members from its data, its machine and its time."""
