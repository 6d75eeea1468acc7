import math

import numpy as np
import pytest

from emoray.pipelines.tuning.values import usual_rate
from emoray.training.trial_scores import on_rare_labels, trial_score
from tests import tiny
from tests.searches import end_next, search_of


def searched(job, best_rate, trials):
    search = search_of(job)
    for _ in range(trials):
        trial = end_next(search, 0)
        miss = abs(math.log10(trial.values["learning_rate"] / best_rate))
        trial.score = 0.8 - miss / 10 + 0.05 * (trial.values["weighting"] == "focal")
    return search.stored


@pytest.mark.parametrize("own", [1e-3, 0.1, 1, 30])
@pytest.mark.parametrize("best", [0.3, 1, 3.5])
def test_ten_trials_find_the_rate_and_the_weighting_from_any_start(own, best, base_model):
    usual = usual_rate(job := tiny.job(base_model()))
    stored = searched(job.with_settings({"learning_rate": own * usual}), best * usual, 10)
    assert 0.6 < stored.winner.values["learning_rate"] / (best * usual) < 1.7
    assert stored.winner.values["weighting"] == "focal"


def test_weightings_wait_for_the_best_rate_and_are_then_compared_at_it(base_model):
    search = search_of(tiny.job(base_model()))
    rates = list(iter(search.next_trial, None))
    assert len(rates) == 3 and search.wants_trial
    for trial in rates:
        trial.state, trial.score = "finished", 0.9 if trial.number == 0 else 0.5
    compared = [search.next_trial() for _ in range(4)]
    assert {t.values["learning_rate"] for t in compared} == {rates[0].values["learning_rate"]}
    assert len({t.values["weighting"] for t in compared if t.is_compared}) == 4
    assert not search.next_trial().is_compared


def test_a_trial_is_scored_by_the_runs_metric_with_fitted_thresholds(base_model):
    job = search_of(tiny.job(base_model(), tiny.dataset(held_out=300, multi_label=True))).job
    targets = job.validation.targets
    # Every label is told apart, but none reaches a half.
    logits = np.where(targets, -1.0, -4.0)
    assert trial_score(job, logits, targets) == 1
    rare = on_rare_labels(job, logits)
    assert rare.labels == [job.labels[job.train.targets.sum(axis=0).argmin()]] and rare.recall == 1
