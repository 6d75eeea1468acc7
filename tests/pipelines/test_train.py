"""All that is around training: what is kept, replaced and refused."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import emoray
from emoray import TrainingError, UserError
from emoray.ensemble import selection
from emoray.runs.folder import RunFolder
from tests import tiny
from tests.commands import invoke

pytestmark = pytest.mark.usefixtures("without_ray")
TEXTS = ["i am so happy", "livid and lonely today", "the train"]


def train(data, out, members, **options):
    return emoray.train(data, out, members=members, quiet=True, **{"epochs": 2, **options})


def files(folder):
    return {
        file.relative_to(folder): file.read_bytes() for file in folder.rglob("*") if file.is_file()
    }


def report_of(out):
    return json.loads((out / "report.json").read_bytes())


@pytest.mark.parametrize("multi_label", [False, True])
def test_credibility_is_the_papers_formula(multi_label, base_model, tmp_path):
    from sklearn.metrics import f1_score

    data = tiny.dataset(multi_label=multi_label)
    model = train(data, tmp_path, [base_model(), "linear"], combiner="credibility")
    credibility = []
    for name in ("bert", "linear"):
        own = data.task.decide(data.task.activate(model.member(name).logits(data.validation.texts)))
        credibility.append(f1_score(data.validation.targets, own, average="macro", zero_division=0))
    for prediction in model.classify(TEXTS, explain=True):
        assert [vote["credibility"] for vote in prediction["members"]] == pytest.approx(credibility)
        votes = [list(vote["scores"].values()) for vote in prediction["members"]]
        expected = np.average(votes, axis=0, weights=credibility)
        assert list(prediction["scores"].values()) == pytest.approx(expected, abs=1e-5)
    assert type(model.predict(TEXTS)[0]) is (list if multi_label else str)


def test_a_data_frame_with_whole_numbers_for_labels(tmp_path):
    texts, labels = zip(*tiny.rows(100), strict=True)
    frame = pd.DataFrame(
        {"text": texts, "label": [tiny.LABELS.index(own[0]) - 1 for own in labels]}
    )
    model = train(frame, tmp_path, ["linear"])
    assert model.labels == ["-1", "0", "1"]
    assert model.predict(pd.Series(["furious livid", "happy thrilled"])) == ["-1", "0"]
    assert (model.predict([]), model.predict_proba([]).shape) == ([], (0, 3))
    with pytest.raises(UserError, match="index 1"):
        model.predict(["fine", None])
    with pytest.raises(UserError, match="whole table"):
        model.predict(frame)


def test_only_a_new_or_changed_member_is_trained(without_ray, base_model, tmp_path):
    data = tiny.dataset()
    first = train(data, tmp_path, [base_model(), "linear"])
    before = files(tmp_path / "model")
    assert train(data, tmp_path, [base_model(), "linear"]).manifest == first.manifest
    more = [base_model(), "linear", base_model("roberta")]
    with pytest.raises(UserError, match="--overwrite"):
        train(data, tmp_path, more)
    assert files(tmp_path / "model") == before

    train(data, tmp_path, more, overwrite=True)
    config = {"members": [{"model": base_model(), "learning_rate": 1e-3}, *more[1:]]}
    model = train(data, tmp_path, None, config=config, overwrite=True)
    assert without_ray == ["bert", "linear", "roberta", "bert"]
    assert [member.name for member in model.manifest.members] == ["bert", "linear", "roberta"]
    with pytest.raises(UserError, match="was replaced"):
        first.member("bert")


def test_a_failed_member_stops_no_other_and_changed_data_starts_again(
    without_ray, base_model, tmp_path, capsys
):
    config = {"members": [{"model": base_model(), "learning_rate": 1e30}, "linear"]}
    with pytest.raises(TrainingError, match=r"bert failed.*loss became nan"):
        train(tiny.dataset(), tmp_path / "a", None, config=config)
    shutil.copytree(tmp_path / "a", tmp_path / "b")
    train(tiny.dataset(), tmp_path / "a", [base_model(), "linear"])
    assert without_ray == ["bert", "linear", "bert"]

    emoray.train(tiny.dataset(train=201), tmp_path / "b", members=["linear"], epochs=2)
    assert without_ray[3:] == ["linear"]
    assert "linear changed, so it starts again" in capsys.readouterr().err


def test_test_labels_change_no_choice(base_model, tmp_path, monkeypatch):
    monkeypatch.setattr(selection, "FEWEST_ROWS_TO_CHOOSE", 200)
    data = tiny.dataset(held_out=250, multi_label=True)
    wrong = replace(data, test=replace(data.test, targets=~data.test.targets))
    for name, version in ("right", data), ("wrong", wrong):
        train(version, tmp_path / name, [base_model(), "linear"], preset="quick")
    right, wrong = (files(tmp_path / name / "model") for name in ("right", "wrong"))
    different = {path.name for path in right if right[path] != wrong[path]}
    assert different == {"README.md", "manifest.json"}
    assert "candidates" in report_of(tmp_path / "right")["reason"]
    assert report_of(tmp_path / "right")["reason"] == report_of(tmp_path / "wrong")["reason"]


def test_the_model_folder_stands_alone_and_holds_no_text_or_pickle(tmp_path):
    base, data = tiny.save_encoder(tmp_path / "base"), tiny.dataset()
    expected = train(data, tmp_path / "run", [base, "linear"], combiner="stacking").predict_proba(
        TEXTS
    )
    moved = shutil.move(tmp_path / "run" / "model", tmp_path / "moved")
    shutil.rmtree(base)
    shutil.rmtree(tmp_path / "run")
    np.testing.assert_array_equal(emoray.load(moved).predict_proba(TEXTS), expected)
    held = files(tmp_path / "moved")
    assert {path.suffix for path in held} == {".json", ".safetensors", ".npz", ".md"}
    everything = b"".join(held.values())
    assert not any(t.encode() in everything for s in data.splits.values() for t in s.texts)
    with pytest.raises(UserError, match="no stored logits"):
        invoke("combine", moved)

    (tmp_path / "moved" / "members" / "base" / "model.safetensors").write_bytes(b"cut")
    with pytest.raises(UserError, match="cut short"):
        emoray.load(moved)


@pytest.mark.parametrize("multi_label", [False, True])
def test_hyb_stack_with_folds_and_combining_again(multi_label, without_ray, base_model, tmp_path):
    data = tiny.dataset(multi_label=multi_label)
    first = train(data, tmp_path, [base_model(), "linear"], combiner="hyb-stack", folds=2)
    expected, card = first.predict_proba(TEXTS), (tmp_path / "model" / "README.md").read_text()
    assert without_ray[2:] == ["bert.fold1", "bert.fold2", "linear.fold1", "linear.fold2"]
    assert {path.name for path in (tmp_path / "model" / "members").iterdir()} == {"bert", "linear"}
    assert report_of(tmp_path)["chosen"]["scores"]["macro-f1"]["value"] > 0.9

    printed = invoke("combine", tmp_path, "--combiner", "mean", "--all-subsets").stdout
    second = emoray.load(tmp_path)
    assert second.ensemble.combiner_name == report_of(tmp_path)["chosen"]["combiner"] == "mean"
    assert second.manifest.id != first.manifest.id
    assert (tmp_path / "model" / "README.md").read_text() != card
    assert "EM-1" in printed

    invoke("combine", tmp_path / "model", "--combiner", "hyb-stack")
    np.testing.assert_array_equal(emoray.load(tmp_path).predict_proba(TEXTS), expected)
    assert len(without_ray) == 6


def test_combine_changes_no_model_that_it_was_not_asked_to(tmp_path):
    before = train(tiny.dataset(), tmp_path, ["linear"] * 2, combiner="stacking").manifest.id
    invoke("combine", tmp_path, "--all-subsets")
    assert report_of(tmp_path)["subsets"]
    with pytest.raises(UserError, match="no stored logits"):
        invoke("combine", shutil.copytree(tmp_path / "model", tmp_path / "model-v1"))
    assert emoray.load(tmp_path).manifest.id == before


def test_a_folder_that_is_not_ours_is_left_alone(tmp_path):
    (tmp_path / "model").mkdir()
    (tmp_path / "model" / "notes.txt").write_text("mine")
    with pytest.raises(UserError, match="not from emoray"):
        train(tiny.dataset(), tmp_path, ["linear"], overwrite=True)
    assert list(files(tmp_path).values()) == [b"mine"]


def test_two_runs_cannot_write_one_folder(tmp_path):
    with RunFolder(tmp_path).locked(), pytest.raises(UserError, match="Another run"):
        train(tiny.dataset(), tmp_path, ["linear"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"members": ["./no/such/folder"]}, "no model folder"),
        ({"members": ["nobody/nothing"]}, "Cannot get the model"),
        ({"epochs": 0}, "`epochs` cannot be 0"),
        ({"epoch": 1}, "no option `epoch`"),
        ({"folds": 1}, "`folds` cannot be 1"),
    ],
)
def test_a_mistake_is_refused_before_anything_is_written(options, message, tmp_path):
    with pytest.raises(UserError, match=message):
        emoray.train(tiny.dataset(), tmp_path / "run", **options)
    assert not (tmp_path / "run").exists()
