"""Metrics, diversity and the report."""
