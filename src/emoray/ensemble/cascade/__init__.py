"""Cheap stages that answer for the ensemble when they are sure."""
