import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import f1_score

from emoray import UserError
from emoray.data.dataset import Split
from tests import distilled, tiny
from tests.commands import invoke


def linear_model(data, out):
    return distilled.train(data, out, lambda family="": "", {"student": False}, members="linear")[0]


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    """The first never saw a happy text. The second has its labels in another order."""
    data, folder = tiny.dataset(), tmp_path_factory.mktemp("runs")
    rows = [row for row, text in enumerate(data.train.texts) if "happy" not in text]
    flipped = {name: Split(own.texts, own.targets[:, ::-1]) for name, own in data.splits.items()}
    return (
        linear_model(replace(data, train=data.train.take(rows)), folder / "a"),
        linear_model(replace(data, labels=data.labels[::-1], **flipped), folder / "b"),
    )


def test_it_gives_the_paired_gap_each_labels_and_the_texts_that_changed(models, tmp_path):
    data, rows = tiny.write_csv(tmp_path / "new.csv", 400, seed=5), tiny.rows(400, seed=5)
    result = json.loads(invoke("compare", *(m.folder for m in models), data, "--json").stdout)
    truth = [labels[0] for _, labels in rows]
    a, b = (model.predict([text for text, _ in rows]) for model in models)
    by_label = [f1_score(truth, own, average=None) for own in (a, b)]
    gap = result["scores"]["macro-f1"]
    assert [gap["a"], gap["b"]] == pytest.approx(np.mean(by_label, axis=1))
    assert gap["significant"] and 0 < gap["difference"]["low"] < gap["difference"]["value"]
    gaps = [row["difference"]["value"] for row in result["per_label"]]
    assert gaps == pytest.approx(by_label[1] - by_label[0])
    changed = [row for row in range(400) if a[row] != b[row]]
    assert [(each["line"], each["text"]) for each in result["changed"]] == [
        (row + 2, rows[row][0]) for row in changed
    ]
    assert result["a"]["texts_per_second"] > 0
    assert "B is better by" in invoke("compare", *(m.folder for m in models), data).stdout


def test_it_warns_of_learnt_rows_or_says_that_it_cannot_tell(models, tmp_path):
    alone = shutil.copytree(models[1].folder, tmp_path / "copy")
    result = invoke("compare", models[1].folder, alone, tiny.write_csv(tmp_path / "old.csv", 250))
    assert "was trained on 200 of these 250" in result.stderr
    assert f"{alone} has no record" in result.stderr
    assert "Neither is clearly better" in result.stdout


def test_models_that_answer_different_questions_are_refused(models, tmp_path):
    others = {
        "'glee'.* lacks|lacks: 'joy'": replace(tiny.dataset(), labels=["anger", "glee", "sadness"]),
        "same --task": tiny.dataset(multi_label=True),
    }
    for number, (message, data) in enumerate(others.items()):
        other = linear_model(data, tmp_path / str(number))
        with pytest.raises(UserError, match=message):
            invoke("compare", models[0].folder, other.folder, "never-read.csv")
