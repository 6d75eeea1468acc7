"""The folder that a run writes. Whatever appears in it appears whole.

model/            what gets deployed
report.html/.json
logs/
stored/<key>/     each job's logits and record, and the data set under its fingerprint
.work/            checkpoints, and members that are finished but not yet in model/
"""

import os
import shutil
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from emoray.errors import UserError
from emoray.model.location import MODEL_FOLDER, PREVIOUS_MODEL_FOLDER, model_folder_in
from emoray.model.manifest import MANIFEST_FILE, MEMBERS_FOLDER, Manifest
from emoray.training.job import Job
from emoray.training.result import MEMBER_FOLDER, Result

_MARK_FILE = ".emoray"


class RunFolder:
    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).expanduser().absolute()
        self.model = self.path / MODEL_FOLDER
        self.report_page = self.path / "report.html"
        self.report_figures = self.path / "report.json"
        self.logs = self.path / "logs"
        self.ray_log = self.logs / "ray.log"
        self.stored = self.path / "stored"
        self.baselines = self.path / "baselines"
        self.tuning = self.path / "tuning"
        self.work = self.path / ".work"
        self.checkpoints = self.work / "checkpoints"
        self._finished = self.work / "finished"
        self._staging = self.work / "staging"
        self._previous = self.path / PREVIOUS_MODEL_FOLDER

    def check_usable(self) -> None:
        """Refuse a place where writing would destroy something that no run wrote."""
        if self.path.exists() and not self.path.is_dir():
            raise UserError(f"{self.path} is a file. Give --out a folder.")
        if (self.path / MANIFEST_FILE).exists() and (self.path / MEMBERS_FOLDER).exists():
            raise UserError(f"{self.path} is a model folder. Give --out the folder above it.")
        if (self.path / _MARK_FILE).exists() or (self.model / MANIFEST_FILE).exists():
            return
        for own in (
            self.model,
            self.stored,
            self.baselines,
            self.tuning,
            self.work,
            self.report_page,
            self.report_figures,
        ):
            if own.exists():
                raise UserError(f"{own} is not from emoray. Move it, or choose another --out.")

    @contextmanager
    def locked(self) -> Iterator[None]:
        self.path.mkdir(parents=True, exist_ok=True)
        (self.path / _MARK_FILE).touch()
        try:
            lock = FileLock(self.path / ".lock").acquire(blocking=False)
        except Timeout:
            raise UserError(
                f"Another run is writing to {self.path}. Wait for it, or choose another --out."
            ) from None
        with lock:
            if self._previous.exists() and not self.model.exists():
                self._previous.rename(self.model)
            shutil.rmtree(self._staging, ignore_errors=True)
            yield

    def manifest(self) -> Manifest | None:
        return Manifest.read(self.model) if model_folder_in(self.path) == self.model else None

    @contextmanager
    def staged(self) -> Iterator[Path]:
        """Give a folder to fill, on the same disk as the places that it can be renamed to."""
        self._staging.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self._staging) as name:
            (folder := Path(name) / "content").mkdir()
            yield folder

    @contextmanager
    def storing(self, key: str) -> Iterator[Path]:
        """Give a folder to fill, which then becomes `stored/<key>`."""
        with self.staged() as folder:
            yield folder
            _move(folder, self.stored / key)

    @contextmanager
    def receiving(self, job: Job) -> Iterator[Path]:
        """Give a folder for a job's result, which is then kept."""
        with self.storing(job.key) as folder:
            yield folder
            if (folder / MEMBER_FOLDER).exists():
                _move(folder / MEMBER_FOLDER, self._finished / job.key)
        shutil.rmtree(self.checkpoints / job.key, ignore_errors=True)

    def has_finished(self, job: Job) -> bool:
        has_weights = job.fold is not None or self.member_files(job.key) is not None
        return has_weights and Result.is_in(self.stored / job.key)

    def result(self, key: str) -> Result:
        return Result.load(self.stored / key)

    def member_files(self, key: str) -> Path | None:
        if (self._finished / key).is_dir():
            return self._finished / key
        manifest = self.manifest()
        for member in manifest.members if manifest else ():
            if member.key == key and (self.model / MEMBERS_FOLDER / member.name).is_dir():
                return self.model / MEMBERS_FOLDER / member.name
        return None

    def unfinished_keys(self) -> set[str]:
        """The jobs that an interrupted run left work for."""
        return {
            path.name for place in (self.checkpoints, self._finished) for path in place.glob("*")
        }

    def publish(self, model: Path) -> None:
        """Put a staged model folder in the place of the old one."""
        _flush(model)
        shutil.rmtree(self._previous, ignore_errors=True)
        if self.model.exists():
            self.model.rename(self._previous)
        model.rename(self.model)
        shutil.rmtree(self._previous, ignore_errors=True)

    def tidy(self, keep: Collection[str]) -> None:
        """Remove what was needed only to resume, and whatever is stored under other keys."""
        shutil.rmtree(self.work, ignore_errors=True)
        for entry in self.stored.glob("*/"):
            if entry.name not in keep:
                shutil.rmtree(entry)


def link_tree(source: Path, target: Path) -> None:
    """Copy a folder, by hard links where the disk has them."""

    def link(file: str, copy: str) -> None:
        try:
            os.link(file, copy)
        except OSError:
            shutil.copyfile(file, copy)

    shutil.copytree(source, target, copy_function=link)


def _move(source: Path, target: Path) -> None:
    _flush(source)
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.rmtree(target, ignore_errors=True)
    source.rename(target)


def _flush(folder: Path) -> None:
    """Have files on disk before a rename shows them, in case the power fails."""
    for path in folder.rglob("*"):
        if path.is_file():
            with path.open("rb") as file:
                os.fsync(file.fileno())
