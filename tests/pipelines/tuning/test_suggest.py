import math
from statistics import median

import numpy as np
import pytest

from emoray.pipelines.tuning.values import with_values
from emoray.training.class_weights import class_weights
from tests import tiny
from tests.searches import end_next, search_of


@pytest.mark.parametrize("multi_label", [False, True])
def test_the_preset_comes_first_and_each_weighting_sets_its_own_loss(base_model, multi_label):
    job = tiny.job(base_model(), tiny.dataset(multi_label=multi_label), learning_rate=1e-3)
    search = search_of(job, learning_rate_spread=4)
    trials = [end_next(search, 0.5) for _ in range(30)]

    assert with_values(job, trials[0].values).key == job.key
    assert len({trial.key for trial in trials}) == 30
    seen = set()
    for trial in trials[1:]:
        member = with_values(job, trial.values).member
        weighted = not np.allclose(class_weights(job.task, job.train.targets, member), 1)
        loss = weighted, member.effective_number_beta > 0, member.focal_gamma > 0
        seen.add((trial.values["weighting"], *loss))
        assert 2.5e-4 <= member.learning_rate <= 4e-3
    assert seen == {
        ("none", False, False, False),
        ("inverse-frequency", True, False, False),
        ("effective-number", True, True, False),
        ("focal", False, False, True),
    }


def test_later_trials_come_closer_to_the_best_rate(base_model):
    # The preset's rate and weighting lie outside this space.
    job = tiny.job(base_model(), learning_rate=1.0)
    search = search_of(job, learning_rate_range=(1e-8, 1e-2), weightings=["none", "focal"])
    misses = []
    for _ in range(35):
        trial = end_next(search, 0.0)
        misses.append(abs(math.log10(trial.values["learning_rate"] / 1e-7)))
        trial.score = 1 - misses[-1] / 10
    # At random, the median would be 2.
    assert median(misses[15:]) < 1


def test_no_trial_after_the_opening_goes_back_to_rates_that_are_far_too_low(base_model):
    search, rates = search_of(tiny.job(base_model(), learning_rate=1e-6)), []
    for _ in range(20):
        trial = end_next(search, 0.0)
        rates.append(trial.values["learning_rate"])
        trial.score = 1 - abs(math.log10(rates[-1] / 3e-3)) / 10
    assert min(rates[1:]) > 1e-3


def test_a_small_space_is_tried_once_and_ends_the_search(base_model):
    job = tiny.job(base_model(), class_weight_power=0)
    search = search_of(job, learning_rate_spread=1, weightings=["none", "focal"])
    tried = [end_next(search, 0.5).values for _ in range(3)]

    assert sorted(values.get("focal_gamma", 0) for values in tried) == [0, 1, 2]
    assert search.next_trial() is None
    assert not search.wants_trial
