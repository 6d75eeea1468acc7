"""Members that read the mean of the tokens are stock classifiers all the same."""

import numpy as np
import pytest
import torch
from transformers import AutoModel, AutoModelForSequenceClassification, AutoTokenizer

from emoray.errors import UserError
from emoray.members.encoder.classifier import EncoderClassifier
from emoray.training.execute import execute
from emoray.training.probe import Head
from emoray.training.result import MEMBER_FOLDER, Result
from emoray.training.worker import Worker
from tests import tiny

TEXTS = ["i am so happy", "livid", "the train was late and we feel so gloomy today " * 6]


def stock_logits(folder, dtype=torch.float32):
    model, report = AutoModelForSequenceClassification.from_pretrained(
        folder, dtype=dtype, output_loading_info=True
    )
    assert not report["missing_keys"] and not report["unexpected_keys"]
    batch = AutoTokenizer.from_pretrained(folder)(TEXTS, padding=True, return_tensors="pt")
    with torch.no_grad():
        return model(**batch).logits.float().numpy()


def with_a_head(job):
    encoder, random = (
        EncoderClassifier(job, mean_pooled=True, device="cpu"),
        np.random.default_rng(0),
    )
    head = Head(*(random.normal(size=shape).astype(np.float32) for shape in ((32, 3), 3)))
    encoder.set_head(head)
    return encoder, head


@pytest.mark.parametrize("family", tiny.FAST_FAMILIES)
def test_plain_transformers_gives_our_logits(family, base_model, tmp_path):
    job = tiny.job(base_model(family), head="probe")
    encoder, head = with_a_head(job)
    expected = head.logits(encoder.embed(TEXTS))
    encoder.save(tmp_path)
    np.testing.assert_allclose(job.kind.load(tmp_path, "cpu").logits(TEXTS), expected, atol=1e-3)
    np.testing.assert_allclose(stock_logits(tmp_path), expected, atol=1e-3)
    np.testing.assert_allclose(stock_logits(tmp_path, torch.float64), expected, atol=1e-3)


def test_the_features_are_the_normalised_mean_of_the_base_models_states(base_model):
    encoder, _ = with_a_head(tiny.job(base_model("mpnet"), head="probe"))
    batch = AutoTokenizer.from_pretrained(base_model("mpnet"))(TEXTS[0], return_tensors="pt")
    with torch.no_grad():
        mean = AutoModel.from_pretrained(base_model("mpnet"))(**batch).last_hidden_state[0].mean(0)
    expected = (mean - mean.mean()) / mean.std(correction=0)
    np.testing.assert_allclose(encoder.embed(TEXTS)[0], expected, atol=1e-4)


def test_a_prefix_goes_into_the_tokenizer(base_model, tmp_path):
    job = tiny.job(base_model(), head="probe", prefix="we feel")
    encoder, head = with_a_head(job)
    plain, _ = with_a_head(tiny.job(base_model(), head="probe"))
    expected = head.logits(plain.embed([f"we feel {text}" for text in TEXTS]))
    encoder.save(tmp_path)
    np.testing.assert_allclose(job.kind.load(tmp_path, "cpu").logits(TEXTS), expected, atol=1e-3)
    np.testing.assert_allclose(stock_logits(tmp_path), expected, atol=1e-3)
    again, _ = with_a_head(tiny.job(str(tmp_path), head="probe", prefix="we feel"))
    np.testing.assert_equal(again.tokenizer.windows(TEXTS), encoder.tokenizer.windows(TEXTS))


@pytest.mark.parametrize(("head", "added"), [("probe", 2), ("random", 0)])
def test_e5_gets_its_own_prefix_under_a_probe(head, added, tmp_path):
    job = tiny.job(tiny.save_encoder(tmp_path / "e5-small-v2"), head=head)
    [[tokens]] = EncoderClassifier(job, head == "probe", "cpu").tokenizer.windows(["happy"])
    assert len(tokens) == 3 + added


@pytest.mark.parametrize("head", ["probe", "random"])
def test_such_a_member_can_be_a_base_model(head, base_model, tmp_path):
    with_a_head(tiny.job(base_model(), head="probe"))[0].save(tmp_path / "member")
    job = tiny.job(str(tmp_path / "member"), head=head)
    execute(job, tmp_path / "again", Worker())
    assert job.layers == 2
    assert Result.load(tmp_path / "again").validation_score(job) > 0.8
    member = tmp_path / "again" / MEMBER_FOLDER
    ours = job.kind.load(member, "cpu").logits(TEXTS)
    np.testing.assert_allclose(stock_logits(member), ours, atol=1e-3)


def test_another_family_keeps_its_stock_head_and_cannot_be_a_probe(base_model, tmp_path):
    job = tiny.job(base_model("albert"), head="probe")
    execute(job, tmp_path, Worker())
    assert Result.load(tmp_path).validation_score(job) > 0.8
    with pytest.raises(UserError, match="Leave out `probe:`"):
        tiny.job(f"probe:{base_model('albert')}")
