"""A full disk or a kill while a model is saved."""

import errno
import os
import pathlib

import pytest

import emoray
from emoray.runs.folder import RunFolder
from tests import tiny

pytestmark = pytest.mark.usefixtures("without_ray")
TEXTS = ["i am so happy", "livid today"]


def train(out, **options):
    return emoray.train(tiny.dataset(), out, members=["linear"], quiet=True, **options)


def test_a_full_disk_leaves_the_previous_model(monkeypatch, tmp_path):
    before = train(tmp_path, combiner="mean")
    report = (tmp_path / "report.json").read_bytes()

    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(os, "fsync", full)
        train(tmp_path, combiner="stacking", overwrite=True)
    assert (emoray.load(tmp_path).predict_proba(TEXTS) == before.predict_proba(TEXTS)).all()
    assert (tmp_path / "report.json").read_bytes() == report


def test_a_kill_between_the_two_renames_leaves_the_previous_model(monkeypatch, tmp_path):
    before, rename = train(tmp_path, combiner="mean").manifest.id, pathlib.Path.rename

    def die_before_model(path, target):
        if target.name == "model":
            raise KeyboardInterrupt
        return rename(path, target)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(pathlib.Path, "rename", die_before_model)
        train(tmp_path, combiner="stacking", overwrite=True)
    assert emoray.load(tmp_path).manifest.id == before
    folder = RunFolder(tmp_path)
    with folder.locked():
        assert folder.manifest().id == before
