"""Turn labelled text into an ensemble of small transformers, and serve it."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from emoray.errors import TrainingError, UserError

if TYPE_CHECKING:
    from emoray.api import train
    from emoray.classifier import Classifier
    from emoray.model.model import Model, load

__version__ = "0.4.0"
__all__ = ["Classifier", "Model", "TrainingError", "UserError", "load", "train"]

# Imported on first use, so that `emoray --help` is quick and `emoray.load` needs no Ray.
_HOMES = {
    "Classifier": "emoray.classifier",
    "Model": "emoray.model.model",
    "load": "emoray.model.model",
    "train": "emoray.api",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'emoray' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
