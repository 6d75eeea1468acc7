"""Confidence is the chance of a right answer, and the limit for review keeps its promise."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from emoray.ensemble.combiners.averages import Mean
from emoray.ensemble.ensemble import Ensemble
from emoray.tasks import MULTI_LABEL, SINGLE_LABEL
from emoray.trust.confidence import Confidence, chance_by_scores


def ensemble_of(task, labels):
    return Ensemble(task, "mean", ["a"], {}, Mean(np.ones(1)), None, np.full(labels, 0.5))


def answers(random, count):
    """Each one's true chance of being right, highest first, and whether it was."""
    chances = np.sort(random.beta(4, 1, count))[::-1]
    return chances, random.random(count) < chances


@pytest.mark.parametrize("rows", [60, 400, 5_000])
@pytest.mark.parametrize("accuracy", [0.85, 0.95])
def test_the_answers_that_pass_are_right_as_often_as_was_asked(rows, accuracy):
    random = np.random.default_rng(rows)
    new, _ = answers(random, 20_000)
    limits = [Confidence(np.zeros(0), *answers(random, rows)).limit(accuracy) for _ in range(200)]
    reached = np.array([new[new >= limit].mean() for limit in limits if limit <= new.max()])
    assert (reached < accuracy - 0.02).sum() <= 0.1 * len(limits)
    if rows == 5_000:
        assert reached.mean() == pytest.approx(accuracy, abs=0.007)


def test_a_few_right_answers_promise_nothing():
    few = Confidence(np.zeros(0), np.linspace(1, 0.9, 20), np.ones(20, bool))
    assert (few.limit(0.95), few.limit(0.8)) == (np.inf, 0.9)
    assert Confidence.unmeasured().limit(0.01) == np.inf


def test_equally_sure_answers_pass_or_fail_together():
    assert Confidence(np.zeros(0), np.ones(400), np.arange(400) < 200).limit(0.9) == np.inf


@given(st.lists(st.floats(0.01, 0.999), min_size=2, max_size=2).map(sorted), st.integers(0, 99))
def test_asking_for_more_never_lets_more_through(accuracies, seed):
    fitted = Confidence(np.zeros(0), *answers(np.random.default_rng(seed), 300))
    assert fitted.limit(accuracies[0]) <= fitted.limit(accuracies[1])


def test_scores_that_are_too_sure_are_calibrated():
    random, ensemble = np.random.default_rng(0), ensemble_of(SINGLE_LABEL, 3)
    logits = random.normal(0, 2, (6_000, 3))
    targets = SINGLE_LABEL.decide(logits + random.gumbel(size=logits.shape))
    scores = SINGLE_LABEL.activate(3 * logits)
    right = (ensemble.decide(scores) == targets).all(axis=1).mean()
    assert chance_by_scores(ensemble, scores).mean() > right + 0.1
    fitted = Confidence.fit(ensemble, scores, targets)
    assert fitted.of(ensemble, scores).mean() == pytest.approx(right, abs=0.01)


def test_labels_that_come_together_are_not_doubted_twice():
    random, ensemble = np.random.default_rng(0), ensemble_of(MULTI_LABEL, 4)
    chances = random.random((6_000, 1))
    scores, targets = np.tile(chances, 4), np.tile(random.random(chances.shape) < chances, 4)
    confidence = Confidence.fit(ensemble, scores, targets).of(ensemble, scores)
    assert np.abs(confidence - np.maximum(chances, 1 - chances)[:, 0]).mean() < 0.03
