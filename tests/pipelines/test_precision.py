"""int8, from a whole run's point of view."""

import json
import shutil
from dataclasses import replace
from unittest import mock

import numpy as np
import pytest
import torch
from fastapi.testclient import TestClient

import emoray
from emoray import UserError
from emoray.evaluation.metrics import scores
from emoray.evaluation.scoring import calibration_error, reliability
from emoray.networks.int8 import Int8Weights
from emoray.networks.weights import PackedWeights
from emoray.pipelines.combine import combine
from tests import distilled, tiny
from tests.commands import invoke
from tests.endpoint import Endpoint

pytestmark = pytest.mark.skipif(not Int8Weights.suit(torch.device("cpu")), reason="needs x86")

DATA = distilled.dataset()
TEXTS = DATA.test.texts


def train(data, out, base_model, config=None, **options):
    with mock.patch("emoray.networks.int8._LEAST_WIDTH", 32):
        return distilled.train(data, out, base_model, {"max_loss": 3} | (config or {}), **options)[
            0
        ]


@pytest.fixture(scope="module")
def out(base_model, tmp_path_factory):
    train(DATA, out := tmp_path_factory.mktemp("run"), base_model)
    return out


def precisions(model):
    return {member.name: member.precision for member in model.manifest.members}


def test_the_report_has_the_scores_of_what_predict_runs(out):
    model, report = emoray.load(out), json.loads((out / "report.json").read_bytes())
    expected = {"bert": "int8", "roberta": "int8", "linear": "fp32", "student": "int8"}
    assert precisions(model) == {m["name"]: m["precision"] for m in report["members"]} == expected
    assert "in int8" in report["reason"]

    def error(probabilities):
        return calibration_error(reliability(model.task, DATA.test.targets, probabilities))

    rounded, exact = (emoray.load(out, precision=p).predict_proba(TEXTS) for p in ("auto", "fp32"))
    assert report["calibration_error"] == pytest.approx(error(rounded), abs=1e-6)
    assert report["calibration_error"] != pytest.approx(error(exact), abs=1e-6)
    score = scores(DATA.test.targets, model.ensemble.decide(rounded))["macro-f1"]
    assert report["chosen"]["scores"]["macro-f1"]["value"] == pytest.approx(score)


@pytest.mark.parametrize("precision", ["auto", "fp32"])
def test_every_interface_gives_the_same_scores(out, precision):
    model, texts = emoray.load(out, precision=precision), TEXTS[:12]
    lines = invoke("predict", out, "--json", "--precision", precision, *texts).stdout.splitlines()
    with TestClient(Endpoint(model).api) as client:
        replies = [client.post("/v1/classify", json={"texts": [t]}).json() for t in texts]
        shown = {member["precision"] for member in client.get("/info").json()["members"]}
    assert ("int8" in shown) == (precision == "auto")
    for answers in map(json.loads, lines), (reply["predictions"][0] for reply in replies):
        got = [list(answer["scores"].values()) for answer in answers]
        np.testing.assert_allclose(got, model.predict_proba(TEXTS)[:12], atol=1e-5)


def test_a_processor_without_int8_gives_the_scores_of_fp32(out, monkeypatch):
    exact = emoray.load(out, precision="fp32").predict_proba(TEXTS)
    assert np.abs(emoray.load(out).predict_proba(TEXTS) - exact).max() > 1e-4
    monkeypatch.setattr(PackedWeights, "suit", staticmethod(lambda device: False))
    np.testing.assert_allclose(emoray.load(out).predict_proba(TEXTS), exact, atol=1e-4)


def test_allowing_no_loss_gives_another_model_all_in_fp32(out, tmp_path):
    combine(copy := shutil.copytree(out, tmp_path / "run"), max_loss=0)
    assert set(precisions(emoray.load(copy)).values()) == {"fp32"}
    combine(copy, max_loss=3)
    assert emoray.load(copy).manifest.id == emoray.load(out).manifest.id


def test_an_export_has_the_scores_of_fp32_and_none_of_our_files(out, tmp_path):
    from transformers import pipeline

    invoke("export", out, "--out", tmp_path / "student")
    assert not list((tmp_path / "student").glob("*.npz"))
    classify = pipeline("text-classification", tmp_path / "student", function_to_apply="none")
    ours = emoray.load(out, precision="fp32").member("student").logits(TEXTS[:5]).max(axis=1)
    np.testing.assert_allclose([each["score"] for each in classify(TEXTS[:5])], ours, atol=1e-4)


def test_a_run_that_cross_validates_can_round_too(base_model, tmp_path):
    data = replace(tiny.dataset(200, 0), test=DATA.test)
    members = [f"probe:{base_model()}", "linear"]
    model = train(data, tmp_path, base_model, {"max_loss": 10}, members=members)
    assert list(precisions(model).values()) == ["int8", "fp32"]


def test_an_unknown_precision_is_refused(out):
    with pytest.raises(UserError, match="auto or fp32"):
        emoray.load(out, precision="int4")
