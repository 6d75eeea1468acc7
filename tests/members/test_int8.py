import os
import subprocess
import sys
from functools import partial

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from transformers import AutoModelForSequenceClassification

from emoray.members.encoder.architectures import architecture_of
from emoray.members.encoder.rounding import rounded_network, save_moments
from emoray.members.encoder.unpadded import logits_and_features
from emoray.networks.int8 import Int8Weights
from emoray.networks.neural import NeuralMember
from emoray.networks.tokenizer import Tokenizer
from emoray.networks.weights import Weights
from tests import tiny

pytestmark = pytest.mark.skipif(not Int8Weights.suit(torch.device("cpu")), reason="needs x86")

TEXTS = [text for text, _ in tiny.rows(120)] + ["late " * 300, "?"]
WIDE = {"hidden_size": 256, "intermediate_size": 320}


def member_of(family, folder, **sizes):
    torch.manual_seed(0)
    config = tiny.encoder_config(family, num_labels=3, initializer_range=0.05, **sizes)
    tensors = AutoModelForSequenceClassification.from_config(config).state_dict()
    architecture = architecture_of(config.to_dict())
    tokenizer = Tokenizer.of(tiny.tokenizer(model_max_length=64))
    save_moments(architecture, tensors, tokenizer, TEXTS, folder)
    exact = partial(logits_and_features, architecture, Weights(tensors, architecture.norm_epsilon))
    rounded = rounded_network(architecture, tensors, folder)
    return NeuralMember(exact, tokenizer, torch.device("cpu"), labels=3, in_int8=rounded)


@pytest.fixture(scope="module", params=["bert", "roberta", "mpnet", "electra"])
def member(request, tmp_path_factory):
    # With TinyBERT's heads of 26 features, a text's place in its batch changes its alignment.
    sizes = {"hidden_size": 312, "num_attention_heads": 12} if request.param == "bert" else {}
    return member_of(request.param, tmp_path_factory.mktemp("member"), **WIDE | sizes)


def test_features_are_close_to_those_of_fp32(member):
    exact, rounded = (each.read(TEXTS).features for each in (member, member.at("int8")))
    error = np.linalg.norm(rounded - exact) / np.linalg.norm(exact - exact.mean(axis=0))
    assert 0 < error < 0.1


@settings(max_examples=8)
@given(st.lists(st.integers(0, len(TEXTS) - 1), min_size=1, max_size=60), st.integers(1, 3))
def test_a_text_has_the_same_scores_in_any_batch_on_any_number_of_threads(member, rows, threads):
    rounded = member.at("int8")
    expected = rounded.logits(TEXTS)[rows]
    torch.set_num_threads(threads)
    try:
        got = rounded.logits([TEXTS[row] for row in rows])
    finally:
        torch.set_num_threads(1)
    np.testing.assert_allclose(got, expected, atol=1e-5)


@pytest.mark.parametrize(
    ("family", "sizes"), [("bert", {}), ("deberta-v3", WIDE | {"pooler_hidden_size": 256})]
)
def test_a_narrow_network_and_deberta_stay_in_fp32(family, sizes, tmp_path):
    member = member_of(family, tmp_path, **sizes)
    assert member.at("int8") is member and not list(tmp_path.iterdir())


def relative_error(matrix, rows, seen):
    tensors = {"a.weight": matrix, "a.bias": torch.zeros(len(matrix))}
    moments = {"a": torch.stack([seen.mean(0), seen.std(0)]).numpy()}
    exact = rows @ matrix.T
    return float((Int8Weights(tensors, 0, moments).linear("a", rows) - exact).norm() / exact.norm())


def test_one_huge_feature_leaves_the_others_their_levels():
    torch.manual_seed(0)
    matrix, rows = torch.randn(64, 256), torch.randn(64, 256)
    matrix[:, 7], rows[:, 7] = matrix[:, 7] / 300, 300 + 30 * rows[:, 7]
    assert relative_error(matrix, rows[:32], rows[32:]) < 0.02


@pytest.mark.parametrize("seen", [torch.zeros(8, 256), torch.eye(256)[:8]])
def test_inputs_unlike_any_that_were_measured_are_not_clipped(seen):
    torch.manual_seed(0)
    assert relative_error(torch.randn(64, 256), 1000 * torch.randn(16, 256), seen) < 0.03


def test_the_largest_products_do_not_overflow_on_a_processor_without_vnni():
    script = """
import torch
from tests.members.test_int8 import relative_error
seen = torch.tensor([[-1.0], [1.0]]).expand(2, 256)
matrix = torch.tensor([[1.0], [-1.0]]).repeat(16, 256)
assert relative_error(matrix, torch.ones(16, 256), seen) < 0.01
"""
    environment = os.environ | {"ONEDNN_MAX_CPU_ISA": "AVX2"}
    subprocess.run([sys.executable, "-c", script], check=True, env=environment)
