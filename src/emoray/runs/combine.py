"""Choose a finished run's combiner again, from its stored logits."""

from pathlib import Path
from typing import Any

from emoray.config.loading import checked
from emoray.config.schema import RunConfig
from emoray.errors import UserError
from emoray.evaluation.report import Report
from emoray.model.location import find_model_folder
from emoray.model.manifest import Manifest
from emoray.runs.assemble import Assembly, Contents
from emoray.runs.folder import RunFolder
from emoray.runs.stored import read_dataset


def combine(path: str | Path, **settings: Any) -> tuple[RunFolder, Report]:
    """`settings` that are not None replace the run's own."""
    model = find_model_folder(path)
    folder = RunFolder(model.parent)
    if not (folder.stored / Manifest.read(model).id).is_dir():
        raise UserError(
            f"There are no stored logits beside {model}. Give the folder that `emoray train` "
            "wrote, with its `stored` folder."
        )
    with folder.locked():
        manifest = Manifest.read(folder.model)
        manifest.check_files(folder.model)
        given = {name: value for name, value in settings.items() if value is not None}
        config = checked(RunConfig, manifest.config | given)
        dataset = read_dataset(folder.stored / manifest.data_fingerprint)
        assembly = Assembly(folder, dataset, config, Contents.read(folder, manifest))
        report = assembly.write()
        # The work of an interrupted training stays, for when it is run again.
        if not folder.unfinished_keys():
            assembly.tidy()
        return folder, report
