"""The manifest: what a model folder holds, and where."""

import json
from pathlib import Path, PurePosixPath
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from emoray.data.conventions import Conventions
from emoray.errors import UserError

FORMAT_VERSION = 2
MANIFEST_FILE = "manifest.json"
MEMBERS_FOLDER = "members"
COMBINER_FOLDER = "combiner"
CASCADE_FOLDER = "cascade"
TRUST_FOLDERS = {False: "trust/cascade", True: "trust/full"}
"""By whether the answers are the full ensemble's."""


class MemberEntry(BaseModel):
    name: str
    kind: str
    key: str
    """Stands for the settings and data that it was trained with."""
    base_model: str | None
    revision: str | None
    parameters: int
    precision: Literal["fp32", "int8"] = "fp32"
    """In which a CPU scores with it."""


class _Versioned(BaseModel):
    format_version: int


class Manifest(_Versioned):
    emoray_version: str
    id: str
    task: Literal["single-label", "multi-label"]
    labels: list[str]
    conventions: Conventions = Conventions()
    members: list[MemberEntry]
    student: str | None = None
    """Which of `members` was distilled from the ensemble."""
    has_cascade: bool = False
    member_thresholds: dict[str, list[float]] = {}
    """For an encoder of a multi-label model that is exported, and so decides alone."""
    data_fingerprint: str
    config: dict[str, Any]
    """For the record. Prediction does not read it, so later settings cannot break a model."""
    file_sizes: dict[str, int]

    def member(self, name: str) -> MemberEntry:
        return next(member for member in self.members if member.name == name)

    def write(self, folder: Path) -> None:
        (folder / MANIFEST_FILE).write_text(self.model_dump_json(indent=2) + "\n", "utf-8")

    @classmethod
    def read(cls, folder: Path) -> Manifest:
        content = (folder / MANIFEST_FILE).read_bytes()
        try:
            version = _Versioned.model_validate_json(content).format_version
            if version > FORMAT_VERSION:
                raise UserError(
                    f"The model in {folder} has format {version}, and this emoray reads up to "
                    f"{FORMAT_VERSION}. Upgrade emoray."
                )
            return cls.model_validate_json(content)
        except ValidationError:
            raise UserError(
                f"{folder / MANIFEST_FILE} is damaged, or is not emoray's. Copy the model again."
            ) from None

    def check_files(self, folder: Path) -> None:
        for name, size in self.file_sizes.items():
            file = folder / name
            # Git and editors change the line endings of text files, which does no harm.
            if not file.is_file() or (file.stat().st_size != size and file.suffix != ".json"):
                raise UserError(f"{file} is missing or cut short. Copy the model folder again.")


def file_sizes(folder: Path) -> dict[str, int]:
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    return {file.relative_to(folder).as_posix(): file.stat().st_size for file in files}


def listed_sizes(manifest: bytes | None) -> dict[str, int]:
    """A damaged manifest lists only itself, and `Manifest.read` says what is wrong with it."""
    if manifest is None:
        return {}
    try:
        sizes = dict(json.loads(manifest)["file_sizes"])
    except ValueError, KeyError, TypeError:
        sizes = {}
    inside = {name: size for name, size in sizes.items() if is_inside(name)}
    return inside | {MANIFEST_FILE: len(manifest)}


def model_files(folder: Path) -> list[Path]:
    return [folder / name for name in listed_sizes((folder / MANIFEST_FILE).read_bytes())]


def is_inside(name: str) -> bool:
    path = PurePosixPath(name)
    return bool(path.parts) and not path.is_absolute() and ".." not in path.parts
