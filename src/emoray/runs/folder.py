"""The folder that a run writes. Whatever appears in it appears whole.

For a storage URI, its paths are those of a local copy, which exists while it is `locked`.
"""

import secrets
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path

from filelock import FileLock, Timeout
from pyarrow.fs import FileType

from emoray.errors import UserError
from emoray.model.location import (
    PREVIOUS_MODEL_FOLDER,
    find_model_folder,
    model_folder_in,
    no_model_in,
)
from emoray.model.manifest import MANIFEST_FILE, MEMBERS_FOLDER, Manifest, model_files
from emoray.model.remote import remote_model_in, run_of
from emoray.runs.ownership import move_into, remove_files, remove_if_empty
from emoray.runs.paths import RunPaths
from emoray.runs.publishing import Publisher, add_checksum_to_card
from emoray.storage import objects
from emoray.storage.disk import flush, link_files
from emoray.storage.job_paths import refuse_job_local
from emoray.storage.layout import NEXT_MODEL_FOLDER
from emoray.storage.lease import folder_in_use
from emoray.storage.location import is_uri, locate, refuse_keys
from emoray.storage.mirror import Mirror
from emoray.training.job import JOB_KEY, Job
from emoray.training.result import MEMBER_FOLDER, Result

EXPERIMENT = "trials"
"""The key under which Ray Tune keeps its checkpoints."""
_WRITTEN_BY_RAY_TRAIN = "checkpoint_", ".validate_storage_marker"


class RunFolder(RunPaths):
    def __init__(self, path: str | Path) -> None:
        refuse_keys(str(path))
        refuse_job_local(path, "--out")
        place = locate(path)
        self._mirror = None if place.is_local else Mirror(place)
        if self._mirror:
            super().__init__(place, self._mirror.path, place.name.rstrip("/"))
        else:
            local = Path(place.path if is_uri(str(path)) else path).expanduser().absolute()
            super().__init__(place, local, str(local))
        self._staging = self.work / "staging"
        self._previous = self.path / PREVIOUS_MODEL_FOLDER

    @classmethod
    def of_model(cls, path: str | Path) -> RunFolder:
        """The run that holds a model, given its folder or the model folder."""
        if not is_uri(str(path)):
            model = find_model_folder(Path(path))
            # A copy that lies beside a run's model is no part of that run.
            return cls(model.parent if model_folder_in(model.parent) == model else model)
        refuse_keys(str(path))
        place = locate(path)
        if remote_model_in(place) is None:
            raise no_model_in(place.name)
        _, mark, options = str(path).partition("?")
        return cls(run_of(place).name + mark + options)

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
        private = self.model, self.checkpoints, self._staging, self.path / NEXT_MODEL_FOLDER
        with lock, mirror.checked_out(wanted, private) if mirror else nullcontext():
            if mirror:
                Publisher(self._place, mirror.check_lock).recover(self.model)
            objects.write(self.location(self.mark), secrets.token_hex(16).encode())
            self._restore_previous_model()
            Publisher(locate(self.path)).recover()
            self._drop_staging()
            yield

    @contextmanager
    def reading(self) -> Iterator[RunFolder]:
        """A folder on a disk is read where it is, so it may be read-only, or in use."""
        with self.locked() if self._mirror else nullcontext():
            yield self

    def _restore_previous_model(self) -> None:
        if not (self._previous / MANIFEST_FILE).is_file():
            return
        if self.model.exists():
            names = [str(file.relative_to(self.path)) for file in model_files(self._previous)]
            remove_files(locate(self.path), names)
        else:
            self._previous.rename(self.model)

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
        with tempfile.TemporaryDirectory(prefix="tmp", dir=self._staging) as name:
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
            move_into(folder, self.stored / key)
        self.save()

    @contextmanager
    def receiving(self, job: Job) -> Iterator[Path]:
        """Give a folder for a job's result, which is then kept."""
        with self.storing(job.key) as folder:
            yield folder
            if (folder / MEMBER_FOLDER).exists():
                move_into(folder / MEMBER_FOLDER, self.finished / job.key)
        self.drop_checkpoints(job.key)

    def drop_checkpoints(self, key: str) -> None:
        # On a shared disk, a worker that is still ending can hold a file. `clean_up` comes later.
        with suppress(UserError):
            place = self.location(self.checkpoints / key)
            if key.partition("/")[0] == EXPERIMENT:
                objects.remove_folder(place)
                return
            for name in objects.children(place):
                if name.startswith(_WRITTEN_BY_RAY_TRAIN):
                    is_file = place.child(name).kind == FileType.File
                    (objects.remove_file if is_file else objects.remove_folder)(place.child(name))
            remove_if_empty(place)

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

    def link_member(self, key: str, target: Path) -> None:
        """Copy a finished member, without what a user has added to it in the model."""
        source = self.member_files(key)
        assert source is not None
        in_model = source.is_relative_to(self.model)
        link_files(model_files(self.model) if in_model else source.rglob("*"), source, target)

    def unfinished_keys(self) -> set[str]:
        """The jobs that an interrupted run left work for."""
        names = objects.children(self.location(self.checkpoints))
        names |= {path.name for path in self.finished.glob("*")}
        return {name for name in names if name == EXPERIMENT or JOB_KEY.fullmatch(name)}

    def publish(self, model: Path) -> None:
        """Put a staged model in the place of the old one."""
        add_checksum_to_card(model)
        if self._mirror:
            self._mirror.push()
            Publisher(self._place, self._mirror.check_lock).publish(model)
        flush(model)
        Publisher(locate(self.path)).publish(model)

    def drop_work(self) -> None:
        """Call once no job has any left."""
        self._drop_staging()
        remove_files(locate(self.work), [self.claims.name])
        self.save()
        for path in self._staging, self.finished, self.checkpoints, self.work:
            remove_if_empty(self.location(path))

    def _drop_staging(self) -> None:
        for folder in self._staging.glob("tmp????????"):
            if {entry.name for entry in folder.glob("*")} <= {"content"}:
                shutil.rmtree(folder, ignore_errors=True)
