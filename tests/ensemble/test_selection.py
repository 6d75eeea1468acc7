import numpy as np
import pytest

from emoray.ensemble import selection
from emoray.ensemble.combiners import COMBINERS
from emoray.ensemble.fitting import cross_validate
from emoray.ensemble.search import search
from emoray.ensemble.selection import choose
from emoray.evaluation.metrics import METRICS
from emoray.tasks import MULTI_LABEL, SINGLE_LABEL
from tests.ensemble.synthetic import draw, held_out, hold


@pytest.fixture(autouse=True)
def search_on_few_rows(monkeypatch):
    monkeypatch.setattr(selection, "FEWEST_ROWS_TO_CHOOSE", 200)


def auto(rows, metric="macro-f1"):
    return choose(rows, "auto", metric, seed=0)


def combiners_tried(rows):
    return [candidate.ensemble.combiner_name for candidate in search(rows, "macro-f1", seed=0)]


def test_members_that_err_differently_are_combined(task):
    choice = auto(held_out(task, 800, noises=(3, 3, 3)))
    assert choice.ensemble.members == ["m0", "m1", "m2"]
    assert "The best single member" in choice.reason


def test_one_good_member_among_useless_ones_stands_alone(task):
    choice = auto(held_out(task, 800, noises=(40, 0, 40)))
    assert choice.ensemble.members == ["m1"]


def test_of_near_copies_the_cheapest_is_kept(task):
    choice = auto(hold(task, *draw(task, 500, noises=(0.001,) * 3), costs=[3.0, 2.0, 4.0]))
    assert (choice.ensemble.combiner_name, choice.ensemble.members) == ("credibility", ["m1"])
    assert "m1 alone" in choice.reason


def test_stacking_is_chosen_when_averages_cannot_undo_a_bias():
    logits, targets = draw(SINGLE_LABEL, 600, noises=(1, 1))
    choice = auto(hold(SINGLE_LABEL, logits + np.array([0, 0, 0, 6]), targets))
    assert choice.ensemble.combiner_name == "linear-stacking"


def test_auto_tries_every_combiner_and_one_forest(rows):
    tried = combiners_tried(rows)
    assert set(tried) == set(COMBINERS) - {"hyb-stack"}
    assert tried.count("stacking") == 1
    assert f"out of {len(tried)} candidates" in auto(rows).reason


def test_with_folds_the_one_forest_is_hyb_stack(task):
    rows = hold(task, *draw(task, 200, noises=[1]), folds=draw(task, 50, noises=[1], seed=1))
    assert set(combiners_tried(rows)) == {"credibility", "blend", "linear-stacking", "hyb-stack"}


def test_the_same_data_and_seed_give_the_same_choice(rows):
    first, again = auto(rows), auto(held_out(rows.task))
    assert first.reason == again.reason
    assert np.array_equal(first.ensemble.thresholds, again.ensemble.thresholds)


def test_auto_calibrates_even_credibility_but_naming_it_does_not(task):
    rows = held_out(task, noises=[0])
    picked = auto(rows).ensemble
    assert picked.combiner_name == "credibility"
    assert picked.calibration is not None
    assert choose(rows, "credibility", "macro-f1", 0).ensemble.calibration is None
    assert choose(rows, "credibility", "macro-f1", 0, calibrate=True).ensemble.calibration


def test_hyb_stack_says_when_it_has_no_folds(rows):
    choice = choose(rows, "hyb-stack", "macro-f1", 0)
    assert choice.ensemble.combiner_name == "hyb-stack"
    assert "validation logits alone" in choice.reason


@pytest.mark.parametrize("metric", METRICS)
def test_every_metric_can_guide_the_choice(metric):
    choice = auto(held_out(MULTI_LABEL, 200, noises=(0, 40)), metric)
    assert "m0" in choice.ensemble.members
    assert metric.replace("-f1", " F1") in choice.reason


def test_the_reason_gives_the_score_with_the_thresholds_that_ship():
    rows = held_out(MULTI_LABEL, 200, noises=[1])
    choice = auto(rows, "recall")
    shipped = cross_validate(rows, choice.ensemble.combiner_name, ["m0"], "recall", 0)
    assert np.array_equal(shipped.ensemble.thresholds, choice.ensemble.thresholds)
    assert f"{100 * shipped.score:.1f} macro recall" in choice.reason


def test_validation_rows_without_any_label_give_no_labels():
    logits, targets = draw(MULTI_LABEL, 200, noises=(1, 1))
    ensemble = auto(hold(MULTI_LABEL, logits - 9, np.zeros_like(targets))).ensemble
    assert not ensemble.decide(ensemble.probabilities(logits[: len(ensemble.members)] - 9)).any()


def test_the_search_stays_bounded_with_many_members():
    rows = held_out(SINGLE_LABEL, 200, noises=[40] * 10 + [2] * 4)
    assert len(combiners_tried(rows)) < 8 * 14
    assert set(auto(rows).ensemble.members) & {"m10", "m11", "m12", "m13"}
