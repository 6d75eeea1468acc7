"""The README's commands and Python, taken from it and run as a user runs them."""

import shutil
import sysconfig

import pytest

from tests.manual.pages import ROOT, commands, examples
from tests.manual.project import LABELS, Project

PROGRAMS = sysconfig.get_path("scripts")
EMORAY = {words[1]: words for words in commands("README.md", "emoray")}
MAKE = {words[1]: words for words in commands("README.md", "make")}
# This environment takes the place of the one that make would set up.
INSTALLED = [f"BIN={PROGRAMS}", "--old-file=.venv/.installed", "--old-file=.venv/.installed-dev"]


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("clone"), PROGRAMS)
    shutil.copy(ROOT / "Makefile", project.folder)
    project.run(*EMORAY["train"])
    return project


def test_no_command_is_left_out_below():
    lines = "".join(examples("README.md", "sh")).splitlines()
    assert [line.split()[1] for line in lines] == [
        *("train", "serve", "inspect", "predict", "audit", "suggest"),
        *("demo", "test"),
    ]


def test_inspect_lists_the_labels(project):
    assert set(project.run(*EMORAY["inspect"]).split()) >= LABELS


def test_train_writes_the_report(project):
    assert "Members and combiners" in (project.folder / "runs/first/report.html").read_text("utf-8")


def test_predict_and_serve_give_the_same_label(project):
    line, text = project.run(*EMORAY["predict"]), EMORAY["predict"][-1]
    label = line.split()[0]
    assert line.endswith(f" {text}\n")
    with project.serving(*EMORAY["serve"]) as client:
        reply = client.post("/v1/classify", json={"texts": [text]}).json()
    assert reply["predictions"][0]["labels"] == [label]


def test_audit_and_suggest_list_rows(project):
    assert "of 600 rows may have the wrong label" in project.run(*EMORAY["audit"])
    assert project.run(*EMORAY["suggest"]).startswith("text,label,model_guess,")


def test_the_python_runs(project):
    script = "".join(examples("README.md", "python")) + "print(*model.labels)"
    assert set(project.run("python", "-c", script).split()) == LABELS


def test_make_demo_prints_scores_and_predictions(project):
    # The demo's members are the same, so this saves training them again.
    shutil.copytree(project.folder / "runs/first", project.folder / "runs/demo")
    printed = project.run(*MAKE["demo"], *INSTALLED, "--no-print-directory")
    assert "runs/demo/report.html" in printed
    assert {line.split()[0] for line in printed.splitlines()[-4:]} <= LABELS


def test_make_test_would_run_these_tests(project):
    assert f"{PROGRAMS}/pytest\n" in project.run(*MAKE["test"], *INSTALLED, "--dry-run")
