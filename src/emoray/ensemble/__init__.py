"""Combiners, calibration and thresholds."""
