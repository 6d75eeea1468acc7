from dataclasses import replace

import numpy as np
import pytest

from emoray.data.dataset import Split
from emoray.tasks import MULTI_LABEL, SINGLE_LABEL
from emoray.training.probe import Probe
from tests import tiny

LABELS, WIDTH = 8, 48
CENTRES = np.random.default_rng(0).normal(size=(LABELS, WIDTH)).astype(np.float32)


def draw(rows, seed, noise=3.0):
    targets = np.eye(LABELS, dtype=bool)[np.arange(rows) % LABELS]
    features = targets @ CENTRES + noise * np.random.default_rng(seed).normal(size=(rows, WIDTH))
    return Split([f"text {row}" for row in range(rows)], targets), features.astype(np.float32)


def probe(rows, names=CENTRES, task=SINGLE_LABEL, **options):
    return Probe(task, *draw(rows, seed=1, **options), names, 0.5, folds=5, seed=0)


def accuracy(logits, split):
    return split.targets[np.arange(len(split)), logits.argmax(axis=1)].mean()


def on_new_rows(head):
    split, features = draw(2000, seed=2)
    return accuracy(head.logits(features), split)


@pytest.mark.parametrize("task", [SINGLE_LABEL, MULTI_LABEL])
def test_telling_names_help_few_rows_and_meaningless_ones_do_no_harm(task):
    unrelated = np.random.default_rng(3).normal(size=CENTRES.shape).astype(np.float32)
    with_names, with_noise, without = (
        on_new_rows(probe(40, names, task).head()) for names in (CENTRES, unrelated, 0 * CENTRES)
    )
    assert with_names > without + 0.1
    assert with_noise > without - 0.03


def test_out_of_fold_logits_tell_how_new_rows_fare_and_are_calibrated():
    fitted = probe(800)
    logits = fitted.out_of_fold()
    assert accuracy(logits, fitted.rows) == pytest.approx(on_new_rows(fitted.head()), abs=0.05)
    sureness = SINGLE_LABEL.activate(logits).max(axis=1).mean()
    assert sureness == pytest.approx(accuracy(logits, fitted.rows), abs=0.04)


def test_no_row_informs_its_own_out_of_fold_logits():
    fitted = probe(80, 0 * CENTRES, noise=1000.0)
    assert accuracy(fitted.out_of_fold(), fitted.rows) < 0.3
    assert accuracy(fitted.head().logits(fitted.features), fitted.rows) > 0.45


@pytest.mark.parametrize("rows", [1, 2, 3])
def test_next_to_no_rows_give_finite_logits(rows):
    fitted = probe(rows)
    assert np.isfinite([fitted.out_of_fold(0.1), fitted.head().logits(fitted.features)]).all()


def test_names_are_read_as_words():
    names = ["card_arrival", "TopUp", "out-of-scope", "_", "NLP"]
    job = replace(tiny.job("linear"), labels=names, descriptions={"NLP": "about language"})
    assert job.label_phrases == [
        "card arrival",
        "Top Up",
        "out of scope",
        "_",
        "NLP: about language",
    ]
