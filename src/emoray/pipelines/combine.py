"""Choose a finished run's combiner and cascade again, from its stored logits."""

from pathlib import Path
from typing import Any

from emoray.config.checking import checked, without_none
from emoray.config.schema import RunConfig
from emoray.ensemble.ensemble import Ensemble
from emoray.errors import UserError
from emoray.evaluation.report.build import Report
from emoray.model.manifest import COMBINER_FOLDER
from emoray.pipelines.assemble import Assembly
from emoray.runs.cleanup import clean_up
from emoray.runs.contents import Contents
from emoray.runs.folder import RunFolder
from emoray.runs.stored_dataset import read_dataset
from emoray.storage import objects


def combine(path: str | Path, **settings: Any) -> tuple[RunFolder, Report]:
    """`settings` that are not None replace the run's own."""
    folder = RunFolder.of_model(path)
    # Before the lock, which would leave files beside a model folder that was moved.
    if not objects.exists(folder.location(folder.stored)):
        raise _no_logits(path)
    with folder.locked():
        report = reassemble(folder, **settings)
        clean_up(folder)
    return folder, report


def reassemble(folder: RunFolder, **settings: Any) -> Report:
    """Hold the folder's lock. With no settings, the model stays as it is."""
    return stored_assembly(folder, **settings).write()


def stored_assembly(folder: RunFolder, **settings: Any) -> Assembly:
    manifest = folder.manifest()
    if manifest is None or not Contents.is_stored(folder, manifest):
        raise _no_logits(folder.name)
    manifest.check_files(folder.model)
    config = checked(RunConfig, manifest.config | (settings := without_none(settings)))
    dataset = read_dataset(folder.stored / manifest.data_fingerprint, manifest.conventions)
    if not dataset.is_labelled:
        raise UserError(
            f"The model in {folder.name} was built from label names, and this needs labelled rows. "
            "Label some with `emoray suggest`, and train on them."
        )
    keeps_ensemble = settings.keys().isdisjoint({"combiner", "metric"})
    kept = Ensemble.load(folder.model / COMBINER_FOLDER) if keeps_ensemble else None
    return Assembly(folder, dataset, config, Contents.read(folder, manifest), kept)


def _no_logits(path: str | Path) -> UserError:
    return UserError(
        f"There are no stored logits for the model in {path}. Give the folder that `emoray train` "
        "wrote, with its `stored` folder."
    )
