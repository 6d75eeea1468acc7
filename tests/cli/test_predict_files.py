"""`emoray predict --input --output`."""

import io
import json

import numpy as np
import pyarrow as pa
import pytest
from rich.console import Console

from emoray import UserError
from emoray.cli import row_progress
from emoray.data.formats.table import BLOCK_ROWS
from emoray.model.batch import CHUNK_ROWS, Rows
from emoray.model.model import Model
from tests import tiny
from tests.commands import invoke
from tests.scoring import numbered, read, save, scores_in, small_model


@pytest.fixture(scope="module")
def model(base_model, tmp_path_factory):
    return small_model(tmp_path_factory.mktemp("run"), base_model)


def score(model, source, name, *options):
    output = source.with_name(name)
    result = invoke("predict", model.folder, "--input", source, "--output", output, *options)
    assert result.stdout == ""
    return read(output)


@pytest.mark.parametrize(
    ("given", "wanted"), [("csv", "parquet"), ("parquet", "jsonl"), ("jsonl", "csv")]
)
def test_rows_keep_their_columns_and_order(model, given, wanted, tmp_path):
    rows = numbered(CHUNK_ROWS + 50)
    scored = score(model, save(tmp_path / f"in.{given}", rows), f"out.{wanted}")
    added = "prediction", *(f"score_{n}" for n in tiny.LABELS), "confidence", "unfamiliar"
    assert list(scored[0]) == ["id", "text", *added]
    assert [{"id": row["id"], "text": row["text"]} for row in scored] == rows
    assert set(list(scored[7].values())[2:]) <= {None, ""}
    filled = [row for row in scored if row["text"]]
    texts = [row["text"] for row in filled]
    assert [row["prediction"] for row in filled] == model.predict(texts)
    np.testing.assert_allclose(scores_in(filled), model.predict_proba(texts), atol=1e-5)


def test_chunks_of_long_texts_have_few_rows():
    texts = [letter * 400_000 for letter in "abcde"]
    chunks = list(Rows(texts, pa.table({"text": texts})).chunks())
    assert [chunk.texts for chunk in chunks] == [texts[:2], texts[2:4], texts[4:]]
    assert all(chunk.columns["text"].to_pylist() == chunk.texts for chunk in chunks)


def test_several_labels(base_model, tmp_path):
    model = small_model(tmp_path / "run", base_model, multi_label=True)
    texts = ["", "the train", "furious and lonely"]
    source = save(tmp_path / "in.csv", [{"text": text} for text in texts])
    lists = [row["prediction"] for row in score(model, source, "out.parquet")]
    assert lists == [None, [], ["anger", "sadness"]]
    assert score(model, source, "out.csv")[2]["prediction"] == "anger, sadness"


def test_explain_and_json(model, tmp_path):
    rows = [{"text": "so happy"}, {"text": " \u200b"}]
    source, (expected,) = save(tmp_path / "in.csv", rows), model.classify(["so happy"], True)
    flat = score(model, source, "out.csv", "--explain")
    for vote in expected["members"]:
        own = scores_in(flat[:1], f"{vote['name']}_score")
        np.testing.assert_allclose(own, [list(vote["scores"].values())], atol=1e-6)
    assert score(model, source, "out.jsonl", "--explain", "--json") == [
        rows[0] | expected,
        rows[1] | model.classify([""], True)[0],
    ]


def test_the_inputs_columns_are_never_replaced(model, tmp_path):
    rows = [{"text": "so happy", "Prediction": "mine", "score_joy_2": "also mine"}]
    (row,) = score(model, save(tmp_path / "in.csv", rows), "out.csv")
    assert row.items() >= rows[0].items()
    assert row["prediction_3"] == "joy"


def test_formulas_are_inert_in_csv_and_scored_as_written(model, tmp_path):
    source = save(tmp_path / "in.jsonl", [{"text": "=happy()"}])
    inert, verbatim = score(model, source, "out.csv"), score(model, source, "out.jsonl")
    assert (inert[0]["text"], verbatim[0]["text"]) == ("'=happy()", "=happy()")
    assert scores_in(inert) == scores_in(verbatim)


def test_json_values_stay_as_they_are(model, tmp_path):
    rows = [
        {"text": "happy", "id": 1, "meta": {"a": [{}]}, "big": 2**70},
        {"text": 42, "id": "x", "meta": {"b": 1.5}, "big": None},
    ]
    source = save(tmp_path / "in.jsonl", rows)
    assert [{name: r[name] for name in rows[0]} for r in score(model, source, "out.jsonl")] == rows
    assert [row["id"] for row in score(model, source, "out.csv")] == ["1", "x"]
    first, _ = score(model, source, "out.parquet")
    assert (first["text"], json.loads(first["meta"])) == ("happy", rows[0]["meta"])


def test_no_rows_give_a_header(model, tmp_path):
    (source := tmp_path / "in.csv").write_text("id,text\n")
    assert score(model, source, "out.csv") == []
    assert (tmp_path / "out.csv").read_text().startswith("id,text,prediction,score_anger")


def test_arguments_go_to_a_file(model, tmp_path):
    invoke("predict", model.folder, "so happy", "--output", tmp_path / "out.csv")
    assert read(tmp_path / "out.csv")[0].items() >= {("text", "so happy"), ("prediction", "joy")}


def test_the_input_is_never_written_over(model, tmp_path, monkeypatch):
    from emoray.data.output.writing import check_apart

    source = save(tmp_path / "test.csv", numbered(3))
    (link := tmp_path / "link.csv").symlink_to(source)
    for given, output in (source, source), (source, link), (tmp_path, source):
        with pytest.raises(UserError, match="is the input"):
            invoke("predict", model.folder, "--input", given, "--output", output)
    with source.open() as redirected, pytest.raises(UserError, match="is the input"):
        monkeypatch.setattr("sys.stdin", redirected)
        check_apart("-", str(source))
    assert read(source) == numbered(3)


def test_a_late_broken_row_is_found_before_scoring(model, tmp_path, monkeypatch):
    (source := tmp_path / "in.csv").write_text("id,text\n" + "1,a b\n" * BLOCK_ROWS + "2,a,b\n")
    monkeypatch.delattr(Model, "answer")
    with pytest.raises(UserError, match=f"line {BLOCK_ROWS + 2}"):
        score(model, source, "out.csv")
    assert list(tmp_path.iterdir()) == [source]


def test_a_failure_midway_leaves_the_old_output(model, tmp_path, monkeypatch):
    source, answer = save(tmp_path / "in.csv", numbered(CHUNK_ROWS + 1)), Model.answer
    (output := tmp_path / "out.csv").write_text("old")
    monkeypatch.setattr(
        Model, "answer", lambda *given: answer(*given) if len(given[1]) > 1 else 1 / 0
    )
    with pytest.raises(ZeroDivisionError):
        score(model, source, output.name)
    assert output.read_text() == "old"
    assert set(tmp_path.iterdir()) == {source, output}


@pytest.mark.parametrize("terminal", [False, True])
def test_progress(model, terminal, tmp_path, monkeypatch):
    console = Console(file=io.StringIO(), force_terminal=terminal, force_interactive=terminal)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(row_progress, "stderr", console)
    monkeypatch.setattr(row_progress, "note", console.print)
    monkeypatch.setattr(row_progress, "_SECONDS_BETWEEN_LINES", 0)
    score(model, save(tmp_path / "in.csv", numbered(1100)), "out.csv")
    assert "1,100 of 1,100 rows" in console.file.getvalue()
    assert ("\x1b" in console.file.getvalue()) == terminal
