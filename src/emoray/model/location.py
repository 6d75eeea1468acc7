"""Finding the model folder that a user means."""

from pathlib import Path

from emoray.errors import UserError
from emoray.model.manifest import MANIFEST_FILE

MODEL_FOLDER = "model"
PREVIOUS_MODEL_FOLDER = ".model-previous"
"""Holds the old model for the moment in which a new one takes its place."""


def model_folder_in(folder: Path) -> Path | None:
    places = folder / MODEL_FOLDER, folder / PREVIOUS_MODEL_FOLDER, folder
    return next((place for place in places if (place / MANIFEST_FILE).is_file()), None)


def find_model_folder(path: str | Path) -> Path:
    """Take a run's folder or the model folder itself, and give the model folder."""
    folder = model_folder_in(Path(path).expanduser().absolute())
    if folder is None:
        raise UserError(
            f"There is no model in {path}. Give the folder that `emoray train --out` wrote. "
            "If that run was interrupted, run it again to finish it."
        )
    return folder
