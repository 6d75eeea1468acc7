"""A new combiner takes one file and one line of the table."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import emoray
from emoray.ensemble.combiners import COMBINERS
from emoray.ensemble.ensemble import Ensemble
from emoray.ensemble.search import search
from emoray.ensemble.selection import choose
from tests.evaluation.runs import make_dataset, make_run

MEDIAN = "tests.ensemble.median:Median"


@pytest.fixture
def run(monkeypatch):
    monkeypatch.setitem(COMBINERS, "median", MEDIAN)
    return make_run(make_dataset())


def test_it_is_fitted_saved_and_loaded_by_name(run, tmp_path):
    choose(run.held_out, "median", "macro-f1", 0, calibrate=False).ensemble.save(tmp_path)
    expected = run.dataset.task.activate(np.median(run.test_logits, axis=0))
    assert Ensemble.load(tmp_path).probabilities(run.test_logits) == pytest.approx(expected, 1e-5)


def test_auto_tries_it_and_the_report_shows_it(run):
    assert "median" in {each.ensemble.combiner_name for each in search(run.held_out, "macro-f1", 0)}
    assert "median" in {row.combiner for row in run.report("mean").ranking}
    report = run.report("median")
    assert report.chosen.combiner == report.jury.combiner == "median"


def test_the_config_and_the_help_know_it(tmp_path):
    shutil.copytree(Path(emoray.__file__).parent, tmp_path / "emoray")
    table = tmp_path / "emoray/ensemble/combiners/__init__.py"
    start = "COMBINERS = {"
    table.write_text(table.read_text().replace(start, f"{start}'median': {MEDIAN!r},"))
    code = (
        "from emoray.config.loading import load_config; from emoray.cli.main import main;"
        "print(load_config(None, None, combiner='median').combiner); main()"
    )
    command = [sys.executable, "-c", code, "combine", "--help"]
    configured, usage = subprocess.check_output(command, cwd=tmp_path, text=True).split("\n", 1)
    assert configured == "median" and "median," in usage
