"""`emoray suggest`, and the way back from its file into training."""

import csv
import io
import json

import pandas as pd
import pytest

import emoray
from emoray import UserError
from emoray.data.labelled.loading import load_dataset
from emoray.data.options import ReadOptions
from tests import tiny
from tests.commands import invoke
from tests.scoring import save

ODD = ["=1+1 happy or livid", '@you gloomy, happy; "é"\nor not']


@pytest.fixture(scope="module", params=[False, True], ids=["single-label", "multi-label"])
def run(request, tmp_path_factory):
    """Its file has a column of flags for each label, if it is multi-label."""
    folder = tmp_path_factory.mktemp("suggest")
    tiny.write_csv(folder / "first.csv", 90, request.param)
    emoray.train(folder / "first.csv", folder / "run", members="linear", quiet=True)
    return folder / "run"


def suggested(run, pool, count):
    invoke("suggest", run, pool, "--count", count, "--output", out := pool.with_name("next.csv"))
    return out, pd.read_csv(out, keep_default_na=False)


def trained_on(*files, **options):
    data = load_dataset(list(files), options=ReadOptions(**options), cross_validate_below=999)
    rows = zip(data.train.texts, data.train.targets, strict=True)
    return {
        text: [n for n, flag in zip(data.labels, row, strict=True) if flag] for text, row in rows
    }


def test_it_picks_doubtful_and_varied_texts_that_have_no_label_yet(run, tmp_path):
    model = emoray.load(run)
    known = [text for text, _ in tiny.rows(90, model.task.independent_labels)]
    easy = [text for text, _ in tiny.rows(400, seed=9)]
    texts = [*known, *(text.upper() for text in known), *easy, *easy, ""]
    rows = [{"id": f"{n:04}", "message": text} for n, text in enumerate(texts)]
    _, table = suggested(run, save(tmp_path / "pool.csv", rows), 8)
    assert len(set(table["text"]) - set(known)) == 8 and set(table["text"]) <= set(easy)
    assert [texts[number] for number in table["id"]] == list(table["text"])
    assert set(table.iloc[:, 1]) == {""} and table["model_guess"].nunique() > 1
    ours, usual = (pd.DataFrame(model.classify(t))["confidence"] for t in (table["text"], easy))
    assert ours.max() < usual.median()
    assert list(table["model_confidence"]) == pytest.approx(list(ours), abs=1e-3)


def test_the_filled_file_goes_back_and_no_guess_becomes_a_label(run, tmp_path):
    first, several = run.with_name("first.csv"), emoray.load(run).task.independent_labels
    texts = [*ODD, "so very happy", "the late one", "nobody labels this"]
    pool = save(tmp_path / "pool.csv", [{"text": text, "label": "stale"} for text in texts])
    file, table = suggested(run, pool, 50)
    assert file.read_bytes().startswith("\ufeff".encode()) and f"'{ODD[0]}" in set(table["text"])
    with pytest.raises(UserError, match="has a label yet"):
        trained_on(first, file)

    typed = ["Joy, anger" if several else "Joy ", "sadness", "glee", "none" if several else "anger"]
    answers = dict(zip(texts, typed, strict=False))
    table.iloc[:, 1] = [answers.get(text.lstrip("'"), "") for text in table["text"]]
    expected = [["anger", "joy"] if several else ["joy"], ["sadness"], ["glee"]]
    expected = dict(zip(texts, [*expected, [] if several else ["anger"]], strict=False))
    table.to_csv(file, index=False, sep=";")
    table.to_excel(book := tmp_path / "next.xlsx", index=False)
    for saved in file, book:
        assert trained_on(first, saved) == trained_on(first) | expected
    with pytest.raises(UserError, match="no column 'model_guess'"):
        trained_on(file, label_columns="model_guess")


def test_evaluate_takes_the_typed_labels_over_a_column_named_as_in_training(tmp_path):
    rows = [{"text": text, "category": own[0]} for text, own in tiny.rows(60)]
    emoray.train(save(tmp_path / "a.csv", rows), tmp_path / "run", members="linear", quiet=True)
    filled = [{"text": "so happy", "label": "joy", "model_guess": "joy", "category": "anger"}] * 9
    result = invoke("evaluate", tmp_path / "run", save(tmp_path / "b.csv", filled), "--json")
    assert json.loads(result.stdout)["scores"]["accuracy"]["value"] == 1


def test_with_no_output_it_prints_the_same_file(run, tmp_path):
    (pool := tmp_path / "pool.txt").write_text("so happy, or not\nthe train\n")
    rows = list(csv.DictReader(io.StringIO(invoke("suggest", run, pool).stdout)))
    assert {row["text"] for row in rows} == {"so happy, or not", "the train"}


def test_it_overwrites_no_labels_and_says_when_there_is_nothing_left(run, tmp_path):
    first = run.with_name("first.csv")
    with pytest.raises(UserError, match="exists, and may hold your work"):
        invoke("suggest", run, first, "--output", first)
    with pytest.raises(UserError, match="nothing to suggest"):
        invoke("suggest", run, first, "--output", tmp_path / "next.csv")
    assert list(tmp_path.iterdir()) == []
