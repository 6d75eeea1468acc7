"""Confidence, review, unfamiliar texts and words, through every interface."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from fastapi.testclient import TestClient

import emoray
from emoray import UserError
from tests import tiny
from tests.commands import invoke
from tests.endpoint import Endpoint
from tests.scoring import read, save, small_model

STRANGE = "Quarterly bylaws: zoning §12, 42% überprüft"
TEXTS = [text for text, _ in tiny.rows(60, seed=3)] + ["the train", "happy livid gloomy", STRANGE]
RELEASED = Path(__file__).parents[1] / "runs/released/format-1/finished"


@pytest.fixture(scope="module", params=[False, True], ids=["single-label", "multi-label"])
def model(request, base_model, tmp_path_factory):
    return small_model(tmp_path_factory.mktemp("run"), base_model, request.param)


def printed(model, *options):
    lines = invoke("predict", model.folder, *TEXTS, "--json", *options).stdout.splitlines()
    return list(map(json.loads, lines))


def column(predictions, name):
    return [each[name] for each in predictions]


def test_every_interface_marks_the_same_answers(model, tmp_path):
    ours = model.classify(TEXTS, accuracy=0.8, top_k=2)
    assert {each["review"] for each in ours} == {True, False}
    assert printed(model, "--accuracy", "0.8", "--top-k", "2") == ours

    client = TestClient(Endpoint(model).api)
    body = {"texts": TEXTS, "accuracy": 0.8, "top_k": 2}
    served = client.post("/v1/classify", json=body).json()["predictions"]
    file = save(tmp_path / "in.csv", [{"text": text} for text in TEXTS])
    options = "--accuracy", "0.8", "--top-k", "2", "--output", tmp_path / "out.parquet"
    invoke("predict", model.folder, "--input", file, *options)
    written = read(tmp_path / "out.parquet")
    for others in served, written:
        assert column(others, "confidence") == pytest.approx(column(ours, "confidence"), abs=1e-4)
        for name in "review", "unfamiliar":
            assert column(others, name) == column(ours, name)
    ranked = [[row["score_1_label"], row["score_2_label"]] for row in written]
    assert ranked == [list(each["scores"]) for each in ours]

    page = client.get("/metrics").text
    for name, field in ("unfamiliar_texts_total", "unfamiliar"), ("review_texts_total", "review"):
        [line] = [line for line in page.splitlines() if line.startswith(f"emoray_{name}{{")]
        assert float(line.split()[-1]) == sum(column(ours, field))
    assert "emoray_confidence_bucket" in page


def test_top_k_keeps_the_highest_scores_and_changes_nothing_else(model):
    for whole, cut in zip(model.classify(TEXTS), model.classify(TEXTS, top_k=1), strict=True):
        best = max(whole["scores"], key=whole["scores"].get)
        assert cut == whole | {"scores": {best: whole["scores"][best]}}
    assert len(model.classify("happy", top_k=99)[0]["scores"]) == 3


def test_a_strange_text_is_unfamiliar_and_always_needs_review(model):
    predictions = model.classify(TEXTS, accuracy=0.5)
    assert predictions[-1]["unfamiliar"] and predictions[-1]["review"]
    assert np.mean(column(predictions[:60], "unfamiliar")) < 0.25
    line = invoke("predict", model.folder, STRANGE, "--accuracy", "0.5").stdout
    assert line.endswith(f"[review] [unfamiliar] {STRANGE}\n")


def test_the_first_word_is_the_cue(model):
    [prediction] = model.classify("the train was late and i am livid today", explain=True)
    assert prediction["words"][0] | {"weight": 0} == {
        "word": "livid",
        "label": "anger",
        "weight": 0,
    }


def test_an_accuracy_that_cannot_be_shown_marks_all_and_says_so(model):
    with pytest.warns(UserWarning, match="50 held-out rows do not show .* 99.9% .* every answer"):
        assert all(column(model.classify(TEXTS, accuracy=0.999), "review"))
    assert "every answer" in invoke("predict", model.folder, "a", "--accuracy", "0.999").stderr
    body = {"texts": ["happy"], "accuracy": 0.999}
    reply = TestClient(Endpoint(model).api).post("/v1/classify", json=body).json()
    assert "every answer" in reply["warning"] and reply["predictions"][0]["review"]


@pytest.mark.parametrize(
    ("option", "value", "message"),
    [
        ("accuracy", 95, "0.95 for 95%"),
        ("accuracy", 1, "under 1"),
        ("accuracy", 0, "above 0"),
        ("top_k", 0, "1"),
    ],
)
def test_a_bad_question_is_refused_with_the_fix(model, option, value, message):
    with pytest.raises(UserError, match=message):
        model.classify(["a"], **{option: value})
    with pytest.raises(UserError, match=message):
        invoke("predict", model.folder, "a", f"--{option.replace('_', '-')}", value)
    reply = TestClient(Endpoint(model).api).post(
        "/v1/classify", json={"texts": ["a"], option: value}
    )
    assert reply.status_code == 422 and message in reply.json()["error"]


def test_a_column_of_reviews_keeps_its_name_and_so_do_the_predictions(model, tmp_path):
    file = save(tmp_path / "in.csv", [{"review": text} for text in TEXTS])
    out = tmp_path / "out.csv"
    notes = invoke("predict", model.folder, "--input", file, "--output", out, "--accuracy", "0.8")
    assert {"review", "prediction", "confidence", "review_2"} <= read(out)[0].keys()
    assert "review_2" in notes.stderr


def test_a_released_folder_predicts_and_can_be_given_a_limit_for_review(tmp_path):
    run = shutil.copytree(RELEASED, tmp_path / "run")
    [before] = emoray.load(run).classify(["so happy"])
    assert (before["confidence"], before["unfamiliar"]) == (max(before["scores"].values()), None)
    with pytest.raises(UserError, match=r"made before .* `emoray combine`"):
        invoke("predict", run, "so happy", "--accuracy", "0.6")
    assert "repeat its `emoray train`" in invoke("audit", run).stderr
    invoke("combine", run)
    assert "review" in json.loads(invoke("predict", run, "a", "--accuracy=0.6", "--json").stdout)


def test_a_damaged_file_of_limits_is_named(model, tmp_path):
    file = shutil.copytree(model.folder, tmp_path / "model") / "trust/full/confidence.safetensors"
    file.write_bytes(bytes(file.stat().st_size))
    with pytest.raises(UserError, match=r"trust/full.* damaged"):
        emoray.load(tmp_path / "model")
