"""Where things are in a run's folder, and whether a run may write there.

model/            what gets deployed
report.html/.json
logs/
stored/<key>/     each job's logits and record, and the data set under its fingerprint
stored/plans.json the members that were chosen for each data set and budget
.work/            checkpoints, members that are finished but not yet in model/, and whose they are
"""

from functools import reduce
from pathlib import Path

from pyarrow.fs import FileType

from emoray.errors import UserError
from emoray.model.manifest import MANIFEST_FILE, MEMBERS_FOLDER
from emoray.storage import layout, objects
from emoray.storage.location import Location


class RunPaths:
    def __init__(self, place: Location, path: Path, name: str) -> None:
        """`path` is the folder at `place` or, if that is not on a disk, a local copy of it."""
        self._place, self.path = place, path
        self.name = name
        """As messages show it."""
        self.mark = path / layout.MARK_FILE
        self.model = path / layout.MODEL_FOLDER
        self.report_page = path / layout.REPORT_PAGE
        self.report_figures = path / layout.REPORT_FIGURES
        self.logs = path / layout.LOGS_FOLDER
        self.ray_log = self.logs / "ray.log"
        self.stored = path / layout.STORED_FOLDER
        self.plans = self.stored / "plans.json"
        self.baselines = path / layout.BASELINES_FOLDER
        self.tuning = path / layout.TUNING_FOLDER
        self.work = path / layout.WORK_FOLDER
        self.checkpoints = self.work / "checkpoints"
        self.finished = self.work / "finished"
        self.claims = self.work / "claims.json"

    def shown(self, path: Path) -> str:
        """One of this folder's paths, as the user knows it."""
        return f"{self.name}/{path.relative_to(self.path).as_posix()}"

    def location(self, path: Path) -> Location:
        """Where one of this folder's paths really is."""
        return reduce(Location.child, path.relative_to(self.path).parts, self._place)

    def check_usable(self) -> None:
        """Refuse a place where writing would destroy something that no run wrote."""
        if self._place.kind == FileType.File:
            raise UserError(f"{self.name} is a file. Give --out a folder.")
        if self._has(self.path / MANIFEST_FILE) and self._has(self.path / MEMBERS_FOLDER):
            raise UserError(f"{self.name} is a model folder. Give --out the folder above it.")
        if self._has(self.mark) or self._has(self.model / MANIFEST_FILE):
            return
        for own in map(self.path.joinpath, layout.REPLACED_ENTRIES):
            if self._has(own):
                raise UserError(
                    f"{self.shown(own)} is not from emoray. Move it, or choose another --out."
                )

    def _has(self, path: Path) -> bool:
        return objects.exists(self.location(path))
