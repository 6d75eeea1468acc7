"""Whole files in object storage, where each write is atomic and nothing can be renamed."""

from contextlib import suppress
from pathlib import Path, PurePosixPath

from pyarrow import fs

from emoray.data.storage import Location, blaming


def exists(place: Location) -> bool:
    return bool(place.kind != fs.FileType.NotFound)


def listing(folder: Location, recursive: bool = True) -> dict[str, fs.FileInfo]:
    """All files under `folder` or, if not `recursive`, the files and folders right in it."""
    with blaming(folder.name):
        selector = fs.FileSelector(folder.path, allow_not_found=True, recursive=recursive)
        found = folder.filesystem.get_file_info(selector)
    named = {info.path[len(folder.path) :].strip("/"): info for info in found}
    return {
        name: info
        for name, info in named.items()
        # A key may hold anything, and names from here become paths on a disk.
        if (info.is_file or not recursive) and ".." not in PurePosixPath(name).parts
    }


def read(file: Location) -> bytes | None:
    with (
        blaming(file.name),
        suppress(FileNotFoundError),
        file.filesystem.open_input_file(file.path) as stream,
    ):
        return bytes(stream.read())
    return None


def write(file: Location, content: bytes = b"") -> None:
    with blaming(file.name, "write"), file.filesystem.open_output_stream(file.path) as stream:
        stream.write(content)


def download(file: Location, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    with blaming(file.name):
        fs.copy_files(file.path, target, file.filesystem, fs.LocalFileSystem(), chunk_size=2**25)


def upload(source: Path, file: Location) -> None:
    with blaming(file.name, "write"):
        fs.copy_files(source, file.path, fs.LocalFileSystem(), file.filesystem, chunk_size=2**25)


def remove_file(file: Location) -> None:
    with blaming(file.name, "remove"), suppress(FileNotFoundError):
        file.filesystem.delete_file(file.path)


def remove_folder(folder: Location) -> None:
    if exists(folder):
        with blaming(folder.name, "remove"):
            folder.filesystem.delete_dir(folder.path)
