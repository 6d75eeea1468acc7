"""Copying folders cheaply, and moving them so that they appear whole."""

import os
import shutil
from pathlib import Path


def move(source: Path, target: Path) -> None:
    flush(source)
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.rmtree(target, ignore_errors=True)
    source.rename(target)


def flush(folder: Path) -> None:
    """Have files on disk before a rename shows them, in case the power fails."""
    for path in folder.rglob("*"):
        if path.is_file():
            with path.open("rb") as file:
                os.fsync(file.fileno())


def link_tree(source: Path, target: Path) -> None:
    """Copy a folder, by hard links where the disk has them."""

    def link(file: str, copy: str) -> None:
        try:
            os.link(file, copy)
        except OSError:
            shutil.copyfile(file, copy)

    shutil.copytree(source, target, copy_function=link)
