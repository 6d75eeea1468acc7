"""Keeping Hugging Face's libraries from calling home."""

import os
import sys

# Each of these modules reads its variable once, when it is imported, into a constant of that name.
_SWITCHES = (
    ("huggingface_hub.constants", "HF_HUB_DISABLE_TELEMETRY", True),
    ("datasets.config", "HF_UPDATE_DOWNLOAD_COUNTS", False),
)


def keep_hub_quiet() -> None:
    """Call it before using one of them, whether or not it has been imported."""
    for module, name, value in _SWITCHES:
        os.environ[name] = str(int(value))
        if module in sys.modules:
            setattr(sys.modules[module], name, value)
    os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    # Otherwise a model with only .bin weights is sent to a conversion service.
    os.environ.setdefault("DISABLE_SAFETENSORS_CONVERSION", "1")
