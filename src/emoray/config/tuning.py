"""The settings of a search."""

from emoray.config.settings import Settings


class TuningSettings(Settings):
    pass
