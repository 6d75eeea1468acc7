import json
from pathlib import Path

import numpy as np
import pytest

import emoray
from emoray import UserError
from emoray.pipelines.labelling.audit import _second_opinion
from emoray.tasks import MULTI_LABEL
from tests import tiny
from tests.commands import invoke
from tests.scoring import read, save

FLIPPED = range(5, 300, 25)


def noisy_file(path, multi_label):
    rows = tiny.rows(300, multi_label)
    for row in FLIPPED:
        text, labels = rows[row]
        wrong = next(label for label in tiny.LABELS if label not in labels)
        rows[row] = text, [*labels, wrong] if multi_label else [wrong]
    return save(path, [{"text": text, "labels": ", ".join(labels)} for text, labels in rows])


def contents(folder):
    return {file: file.read_bytes() for file in Path(folder).rglob("*") if file.is_file()}


@pytest.mark.parametrize(
    ("multi_label", "options"),
    [
        (False, {}),
        (True, {}),
        (False, {"config": {"cross_validate_below": 0}}),
        (False, {"folds": 3}),
    ],
)
def test_wrong_labels_come_first_with_their_lines(
    multi_label, options, base_model, tmp_path, without_ray
):
    data, run = noisy_file(tmp_path / "data.csv", multi_label), tmp_path / "run"
    emoray.train(data, run, members=["linear", f"probe:{base_model()}"], quiet=True, **options)
    before = contents(tmp_path)
    result = json.loads(invoke("audit", run, "--json").stdout)
    assert contents(tmp_path) == before

    truth = tiny.rows(300, multi_label)
    found = [each for each in result["suspects"][: len(FLIPPED)] if each["line"] - 2 in FLIPPED]
    assert len(found) >= len(FLIPPED) - 1 and len(result["suspects"]) < 2 * len(FLIPPED)
    for each in found:
        assert (each["text"], each["likely"]) == truth[each["line"] - 2]
        assert each["file"] == str(data) and each["given"] != each["likely"]
    assert multi_label or sum(pair["rows"] for pair in result["confused"]) >= len(found)


def test_a_label_that_the_model_would_give_is_not_doubted_nor_is_no_label_proposed():
    targets = np.array([[1, 0, 1], [1, 0, 0], [1, 0, 0]], bool)
    probabilities = np.array([[0.9, 0.1, 0.1], [0.01, 0.3, 0.0], [0.05, 0.02, 0.0]])
    thresholds = np.array([0.5, 0.5, 0.08])
    likely, _, odds = _second_opinion(MULTI_LABEL, targets, probabilities, thresholds)
    assert likely.astype(int).tolist() == [[1, 0, 1], [0, 1, 0], [1, 0, 0]]
    assert (odds >= 5).tolist() == [False, True, False]


def test_it_writes_a_new_file_and_follows_rows_that_have_moved(tmp_path, without_ray):
    data, run, out = noisy_file(tmp_path / "data.csv", False), tmp_path / "run", tmp_path / "a.csv"
    emoray.train(data, run, members="linear", quiet=True)
    assert f"{data}:" in invoke("audit", run, "--output", out).stdout
    for existing in data, out:
        with pytest.raises(UserError, match="exists"):
            invoke("audit", run, "--output", existing)

    data.write_text(data.read_text().replace("\n", "\n\n", 1))
    emoray.train(data, run, members="linear", quiet=True)
    moved = json.loads(invoke("audit", run, "--json").stdout)["suspects"]
    assert [each["line"] for each in moved] == [int(row["line"]) + 1 for row in read(out)]
