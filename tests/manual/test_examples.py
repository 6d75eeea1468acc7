"""The Python in the manual's pages, on tiny models."""

import re

import pytest

import emoray
from emoray.classifier import Classifier
from emoray.member_kinds import KINDS
from tests import decoders, tiny
from tests.commands import invoke
from tests.manual.pages import commands, examples
from tests.scoring import small_model


def run(page, **given):
    """Give the names that a page's examples leave."""
    for example in examples(page, "python"):
        exec(example, given)
    return given


def test_combining():
    left = run("docs/combiners.md")
    assert (left["labels"] == left["targets"]).mean() > 0.8


def test_adding_a_kind_of_member(tmp_path, monkeypatch, without_ray):
    (package := tmp_path / "prior").mkdir()
    for example in examples("docs/architecture.md", "python"):
        (package / re.match(r"# (\w+\.py)", example)[1]).write_text(example)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(KINDS, "prior", "prior:Prior")
    data, out = tiny.dataset(), tmp_path / "run"
    model = emoray.train(data, out, members=["prior", "linear"], combiner="mean", quiet=True)
    (vote, _) = model.classify(["so happy"], explain=True)[0]["members"]
    assert list(vote["scores"].values()) == pytest.approx(data.train.targets.mean(0), abs=0.01)
    assert model.predict(["so happy"]) == ["joy"]
    assert not (out / ".work").exists()


def test_predicting_and_exporting(base_model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    small_model(tmp_path / "runs/support", base_model, student=True)
    exports = [words for words in commands("docs/exporting.md", "emoray") if words[1] == "export"]
    invoke(*exports[0][1:])
    assert run("docs/predicting.md")["model"].labels == tiny.LABELS
    exec(examples("docs/exporting.md", "python")[0], left := {})
    assert left["classify"]("so happy")[0]["label"] in tiny.LABELS


def test_scikit_learn(monkeypatch):
    monkeypatch.setattr(emoray, "Classifier", lambda preset: Classifier(preset, members=["linear"]))
    texts, labels = zip(*((text, own[0]) for text, own in tiny.rows(60)), strict=True)
    left = run("docs/scikit-learn.md", texts=texts, labels=labels)
    assert left["classifier"].predict(["so happy"]) == ["joy"]


def test_loading_an_adapter(tmp_path, monkeypatch, without_ray):
    monkeypatch.chdir(tmp_path)
    base = decoders.save_decoder(tmp_path / "SmolLM2-135M-Instruct")
    data = tiny.write_csv(tmp_path / "data.csv", 60)
    options = "--model", base, "--epochs", 1, "--no-zero-shot"
    invoke("baselines", data, "--out", "runs/support", *options)
    assert list(run("docs/baselines.md")["model"].config.id2label.values()) == tiny.LABELS
