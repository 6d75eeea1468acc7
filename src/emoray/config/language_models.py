"""The settings of LoRA members and of the LLM baselines."""

from emoray.config.settings import Settings


class LoraSettings(Settings):
    pass


class PromptSettings(Settings):
    pass


class BaselineSettings(Settings):
    pass
