"""A probe is stored as any encoder is."""

from emoray.members.encoder.scoring import load

__all__ = ["load"]
