import numpy as np
import pytest

from emoray.evaluation import bootstrap
from emoray.evaluation.bootstrap import Bootstrap


def answers(right):
    """Decisions for texts that all have the first of two labels."""
    right = np.asarray(right, dtype=bool)
    return np.stack([right, ~right], axis=1)


@pytest.mark.parametrize("most_resampled", [10_000, 500])
def test_interval_matches_the_binomial_one_even_from_part_of_the_split(monkeypatch, most_resampled):
    monkeypatch.setattr(bootstrap, "MOST_RESAMPLED_TEXTS", most_resampled)
    rows = 4000
    scored = Bootstrap(answers([True] * rows), 0).score(answers(np.arange(rows) % 5 > 0))
    accuracy = scored.intervals()["accuracy"]
    margin = 1.96 * np.sqrt(0.8 * 0.2 / rows)
    assert accuracy.value == pytest.approx(0.8)
    assert (accuracy.low, accuracy.high) == pytest.approx((0.8 - margin, 0.8 + margin), abs=0.002)


def test_pairing_finds_a_gap_that_lies_inside_both_intervals():
    resamples = Bootstrap(answers([True] * 1000), 0)
    better, worse = (resamples.score(answers(np.arange(1000) < right)) for right in (715, 700))
    assert better.intervals()["accuracy"].low < worse.values["accuracy"]
    test = better.against(worse, "accuracy")
    assert test.significant
    assert test.difference.value == pytest.approx(0.015)


@pytest.mark.parametrize("rows", [1, 2, 5])
def test_a_handful_of_texts_is_never_significant(rows):
    resamples = Bootstrap(answers([True] * rows), 0)
    right, wrong = (resamples.score(answers([value] * rows)) for value in (True, False))
    assert not right.against(wrong, "accuracy").significant


def test_equal_models_are_rarely_told_apart():
    random = np.random.default_rng(0)
    resamples = Bootstrap(answers([True] * 200), 0)
    models = [resamples.score(answers(random.random(200) < 0.8)) for _ in range(200)]
    pairs = zip(models[::2], models[1::2], strict=True)
    assert sum(one.against(other, "accuracy").significant for one, other in pairs) <= 10
    assert models[0].against(models[0], "accuracy").p_value == 1
