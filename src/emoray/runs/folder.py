"""The folder that a run writes. Whatever appears in it appears whole.

model/            what gets deployed
report.html/.json
logs/
stored/<key>/     each job's logits and record, and the data set under its fingerprint
.work/            checkpoints, members that are finished but not yet in model/, and whose they are

For a storage URI, the paths here are those of a local copy, which exists while it is `locked`.
"""

import re
import secrets
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import reduce
from pathlib import Path

from filelock import FileLock, Timeout
from pyarrow.fs import FileType, LocalFileSystem

from emoray.data import objects
from emoray.data.storage import Location, is_uri, locate
from emoray.errors import UserError
from emoray.model.location import (
    MODEL_FOLDER,
    PREVIOUS_MODEL_FOLDER,
    find_model_folder,
    model_folder_in,
    no_model_in,
)
from emoray.model.manifest import MANIFEST_FILE, MEMBERS_FOLDER, Manifest
from emoray.model.remote import remote_model_in, run_of
from emoray.runs.disk import flush, move
from emoray.runs.lease import folder_in_use
from emoray.runs.mirror import Mirror
from emoray.training.job import Job
from emoray.training.result import MEMBER_FOLDER, Result

_SUBMITTED_FOLDER = "working_dir_files"
"""Where `ray job submit` unpacks a job."""


class RunFolder:
    def __init__(self, path: str | Path) -> None:
        if re.match(r"\w+://[^/]*:.*@", str(path)):
            raise UserError(
                "Take the keys out of the URI, where logs would show them. "
                "Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY."
            )
        self._place = locate(path)
        on_disk = isinstance(self._place.filesystem, LocalFileSystem)
        self._mirror = None if on_disk else Mirror(self._place)
        local = Path(self._place.path if is_uri(str(path)) else path)
        self.path = self._mirror.path if self._mirror else local.expanduser().absolute()
        self.name = self._place.name.rstrip("/") if self._mirror else str(self.path)
        """As messages show it."""
        self.mark = self.path / ".emoray"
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
        self.finished = self.work / "finished"
        self.claims = self.work / "claims.json"
        self._staging = self.work / "staging"
        self._previous = self.path / PREVIOUS_MODEL_FOLDER

    @classmethod
    def of_model(cls, path: str | Path) -> "RunFolder":
        """The run that holds a model, given its folder or the model folder."""
        if not is_uri(str(path)):
            model = find_model_folder(path)
            # A copy that lies beside a run's model is no part of that run.
            return cls(model.parent if model_folder_in(model.parent) == model else model)
        place = locate(path)
        if remote_model_in(place) is None:
            raise no_model_in(place.name)
        _, mark, options = str(path).partition("?")
        return cls(run_of(place).name + mark + options)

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
        if _SUBMITTED_FOLDER in self.path.parts:
            raise UserError(
                f"{self.name} is in the job's working folder, which Ray deletes afterwards. "
                "Give --out a storage URI such as s3://bucket/run, or a shared disk's full path."
            )
        if self._has(self.mark) or self._has(self.model / MANIFEST_FILE):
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
            if self._has(own):
                raise UserError(
                    f"{self.shown(own)} is not from emoray. Move it, or choose another --out."
                )

    def _has(self, path: Path) -> bool:
        return objects.exists(self.location(path))

    @contextmanager
    def locked(self) -> Iterator[None]:
        mirror = self._mirror
        home = mirror.home if mirror else self.path
        home.mkdir(0o700 if mirror else 0o777, parents=True, exist_ok=True)
        try:
            lock = FileLock(home / ".lock").acquire(blocking=False)
        except Timeout:
            raise folder_in_use(self.name) from None
        wanted = self.stored, self.baselines, self.tuning, self.finished, self.claims, self.ray_log
        private = self.checkpoints, self._staging, self._previous
        with lock, mirror.checked_out(wanted, private) if mirror else nullcontext():
            objects.write(self.location(self.mark), secrets.token_hex(16).encode())
            if self._previous.exists() and not self.model.exists():
                self._previous.rename(self.model)
            shutil.rmtree(self._staging, ignore_errors=True)
            yield

    def save(self) -> None:
        """Have what was written so far outlive this process."""
        if self._mirror:
            self._mirror.push()

    def manifest(self) -> Manifest | None:
        return Manifest.read(self.model) if model_folder_in(self.path) == self.model else None

    @contextmanager
    def staged(self) -> Iterator[Path]:
        """Give a folder to fill, on the same disk as the places that it can be renamed to."""
        self._staging.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self._staging) as name:
            (folder := Path(name) / "content").mkdir()
            yield folder

    def write(self, file: Path, text: str) -> None:
        with self.staged() as place:
            (place / file.name).write_text(text, "utf-8")
            flush(place)
            file.parent.mkdir(exist_ok=True)
            (place / file.name).replace(file)
        self.save()

    @contextmanager
    def storing(self, key: str) -> Iterator[Path]:
        """Give a folder to fill, which then becomes `stored/<key>`."""
        with self.staged() as folder:
            yield folder
            move(folder, self.stored / key)
        self.save()

    @contextmanager
    def receiving(self, job: Job) -> Iterator[Path]:
        """Give a folder for a job's result, which is then kept."""
        with self.storing(job.key) as folder:
            yield folder
            if (folder / MEMBER_FOLDER).exists():
                move(folder / MEMBER_FOLDER, self.finished / job.key)
        self.drop_checkpoints(job.key)

    def drop_checkpoints(self, key: str) -> None:
        # On a shared disk, a worker that is still ending can hold a file. `tidy` comes later.
        with suppress(UserError):
            objects.remove_folder(self.location(self.checkpoints / key))

    def has_finished(self, job: Job) -> bool:
        has_weights = job.fold is not None or self.member_files(job.key) is not None
        return has_weights and Result.is_in(self.stored / job.key)

    def result(self, key: str) -> Result:
        return Result.load(self.stored / key)

    def member_files(self, key: str) -> Path | None:
        if (self.finished / key).is_dir():
            return self.finished / key
        manifest = self.manifest()
        for member in manifest.members if manifest else ():
            if member.key == key and (self.model / MEMBERS_FOLDER / member.name).is_dir():
                return self.model / MEMBERS_FOLDER / member.name
        return None

    def unfinished_keys(self) -> set[str]:
        """The jobs that an interrupted run left work for."""
        begun = objects.listing(self.location(self.checkpoints), recursive=False)
        finished = {path.name for path in self.finished.glob("*")}
        return finished | {key for key, entry in begun.items() if not entry.is_file}

    def publish(self, model: Path) -> None:
        """Put a staged model folder in the place of the old one."""
        if self._mirror:
            self._mirror.publish(model)
        flush(model)
        shutil.rmtree(self._previous, ignore_errors=True)
        if self.model.exists():
            self.model.rename(self._previous)
        model.rename(self.model)
        shutil.rmtree(self._previous, ignore_errors=True)

    def drop_work(self) -> None:
        shutil.rmtree(self.work, ignore_errors=True)
        if self._mirror:
            self._mirror.push()
            objects.remove_folder(self.location(self.work))
