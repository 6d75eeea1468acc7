"""Each node serves its own copy of a model, whatever then happens to the original."""

import os
import secrets
import shutil
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import ray

from emoray.cluster.nodes import session_folder
from emoray.errors import UserError
from emoray.model.location import find_model_folder
from emoray.model.manifest import Manifest, model_files
from emoray.model.model import Model
from emoray.storage.cache import fill_once

_UNUSED_SECONDS = 600


def open_here(folder: Path, precision: str) -> Model:
    """Ray leaves a node's GPUs in sight of a replica that has reserved none."""
    return Model(folder, None if ray.get_gpu_ids() else "cpu", precision)


@dataclass(frozen=True)
class Snapshot:
    source: str
    model_id: str
    precision: str = "auto"
    name: str = field(default_factory=lambda: secrets.token_hex(8))
    """New for each deployment, since a damaged model and its mended copy have the same id."""

    def open(self) -> Model:
        return open_here(fill_once(self._folder, self._copy_to), self.precision)

    def keep(self) -> None:
        """Replicas call this as long as they live."""
        with suppress(FileNotFoundError):
            os.utime(self._folder)

    @property
    def _folder(self) -> Path:
        return session_folder() / "emoray-models" / self.name

    def _copy_to(self, target: Path) -> None:
        for other in target.parent.glob("[!.]*"):
            if time.time() - other.stat().st_mtime > _UNUSED_SECONDS:
                shutil.rmtree(other, ignore_errors=True)
        source = find_model_folder(self.source)
        # Not by hard links, through which `cp` onto the source would change weights in use.
        for file in filter(Path.is_file, model_files(source)):
            (copy := target / file.relative_to(source)).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, copy)
        target.chmod(0o700)
        target.touch()
        if {Manifest.read(folder).id for folder in (source, target)} != {self.model_id}:
            raise UserError(
                f"{self.source} no longer holds model {self.model_id}. Deploy it again, and give "
                "each new model a folder of its own."
            )
