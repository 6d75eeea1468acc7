"""Finding the model folder that a user means."""

from pathlib import Path

from emoray.errors import UserError
from emoray.model import hub_model
from emoray.model.manifest import MANIFEST_FILE
from emoray.storage.layout import MODEL_FOLDER, NEXT_MODEL_FOLDER

PREVIOUS_MODEL_FOLDER = ".model-previous"
"""Where release 0.3.0 left the old model, if it was killed while it replaced it."""


def model_folder_in(folder: Path) -> Path | None:
    # `model` twice, because a writer may finish between the first two looks.
    names = MODEL_FOLDER, NEXT_MODEL_FOLDER, MODEL_FOLDER, PREVIOUS_MODEL_FOLDER
    places = [*map(folder.joinpath, names), folder]
    if folder.name == MODEL_FOLDER:
        places.append(folder.parent / NEXT_MODEL_FOLDER)
    return next((place for place in places if (place / MANIFEST_FILE).is_file()), None)


def find_model_folder(path: str | Path, revision: str | None = None) -> Path:
    """Take a run's folder or the model folder itself, and give the model folder.

    For a storage URI or a hub id that is this machine's copy, which is downloaded once.
    """
    if isinstance(path, str) and not Path(path).exists() and (named := hub_model.hub_name(path)):
        return hub_model.download_model(named["id"], revision or named["revision"])
    if revision:
        raise UserError(f"{path} is not a Hugging Face id, so it has no revision. Leave that out.")
    if "://" not in str(path):
        return _found(model_folder_in(Path(path).expanduser().absolute()), str(path))
    # Only now, so that a model on disk loads without Arrow.
    from emoray.model.remote import cached_model
    from emoray.storage.location import locate

    place = locate(path)
    return _found(cached_model(place), place.name)


def no_model_in(name: str) -> UserError:
    return UserError(
        f"There is no model in {name}. Give the folder that `emoray train --out` wrote. "
        "If that run was interrupted, run it again to finish it."
    )


def _found(folder: Path | None, name: str) -> Path:
    if folder is None:
        raise no_model_in(name)
    return folder
