"""A first model from label names, on a base model that knows only which words are the same."""

import json

import numpy as np
import pytest

import emoray
from emoray import UserError
from emoray.tasks import MULTI_LABEL, SINGLE_LABEL
from emoray.training.label_names import head_from_names
from tests import tiny
from tests.commands import invoke

pytestmark = pytest.mark.usefixtures("without_ray")


@pytest.fixture
def start(tmp_path, base_model):
    (raw := tmp_path / "raw.txt").write_text("\n".join(text for text, _ in tiny.rows(300)))
    described = (f"{label}: {' '.join(cues)}" for label, cues in tiny.CUES.items())
    (names := tmp_path / "names.txt").write_text("\n".join(described))
    return raw, "--label-names", names, "--member", base_model(), "--out", tmp_path / "run"


@pytest.mark.parametrize("task", ["single-label", "multi-label"])
def test_it_answers_by_the_descriptions_and_claims_no_score(start, task):
    printed, run = invoke("train", *start, "--task", task).output, start[-1]
    model = emoray.load(run)
    scores = model.predict_proba([" ".join(cues) for cues in tiny.CUES.values()])
    assert (model.labels, model.task.name) == (tiny.LABELS, task)
    assert scores.argmax(axis=1).tolist() == [0, 1, 2]
    pages = [(run / name).read_text() for name in ("report.html", "model/README.md")]
    for page in " ".join(printed.split()), *pages:
        assert "no score could be measured" in page and "F1" not in page
    assert "credibility" not in invoke("predict", run, "so happy", "--explain").stdout
    with pytest.warns(UserWarning, match="no labelled rows"):
        assert model.classify("so happy", accuracy=0.5)[0]["review"]
    invoke("train", *start, "--task", task)
    assert emoray.load(run).manifest.id == model.manifest.id


def test_labelled_test_texts_give_it_the_score_that_evaluate_gives(start, tmp_path):
    invoke("train", *start, "--test", test := tiny.write_csv(tmp_path / "test.csv", 80, seed=4))
    reported = json.loads((start[-1] / "report.json").read_bytes())["test"]["scores"]
    assert reported == json.loads(invoke("evaluate", start[-1], test, "--json").stdout)["scores"]


def test_what_needs_labels_says_so(start):
    for command, more in ("tune", []), ("baselines", []), ("train", ["--epochs", "2"]):
        with pytest.raises(UserError, match="has no labels"):
            invoke(command, *start, *more)
    invoke("train", *start)
    for command in "audit", "combine":
        with pytest.raises(UserError, match="built from label names"):
            invoke(command, start[-1])
    assert len(invoke("suggest", start[-1], start[0], "--count", 7).stdout.splitlines()) == 8


@pytest.mark.parametrize("task", [SINGLE_LABEL, MULTI_LABEL])
def test_the_texts_correct_names_that_are_only_roughly_right(task):
    random = np.random.default_rng(0)
    centres, labels = random.normal(size=(10, 60)), random.integers(10, size=1_000)
    texts = centres[labels] + random.normal(0, 1.5, (1_000, 60))
    names = centres + random.normal(0, 1.5, centres.shape)
    by_names = np.mean((texts @ names.T).argmax(axis=1) == labels)
    ours = np.mean(head_from_names(task, texts, names).logits(texts).argmax(axis=1) == labels)
    assert ours > by_names + 0.15


def test_descriptions_help_a_label_that_has_almost_no_rows(start, tmp_path):
    rows = [(text, own) for text, own in tiny.rows(90) if own != ["joy"]] + [("happy", ["joy"])]
    (data := tmp_path / "data.csv").write_text("".join(f"{t},{own[0]}\n" for t, own in rows))

    def joy(name, **options):
        model = emoray.train(data, tmp_path / name, members="linear", quiet=True, **options)
        return model.predict_proba("thrilled delighted")[0, model.labels.index("joy")]

    assert joy("described", label_names=start[2]) > 2 * joy("bare")
