import pytest

from emoray.training.cross_validation import first_fit
from tests import tiny
from tests.searches import evaluated_steps, point, search_of


@pytest.fixture
def search(base_model):
    job = tiny.job(base_model(), tiny.dataset(held_out=500), epochs=2, batch_size=5)
    only_rates = {"weightings": ["inverse-frequency"], "powers": [0.25]}
    return search_of(job, rungs=[0.125, 0.25, 0.5], reduction_factor=4, **only_rates)


def run_next(search, *scores):
    """Give the share of its steps that a trial takes. Its last score repeats."""
    trial, job = search.next_trial(), search.job
    for at, step in enumerate(evaluated_steps(job)):
        trial.add(point(step, scores[min(at, len(scores) - 1)]))
        if search.falls_behind(trial):
            trial.state = "stopped"
            return step / job.steps
    trial.state = "finished"
    return 1


def test_a_trial_stops_at_the_first_rung_where_it_trails(search):
    assert run_next(search, 0.3, 0.5, 0.6, 0.8) == 1
    assert run_next(search, 0.2) == 1 / 8
    assert run_next(search, 0.4) == 1 / 4
    assert run_next(search, 0.5, 0.52) == 1 / 2
    assert run_next(search, 0.6, 0.7, 0.1, 0.9, 0.1) == 1


def test_trials_that_cannot_yet_be_told_apart_go_on(search):
    assert [run_next(search, 0.0) for _ in range(3)] == [1, 1, 1]


def test_a_trial_that_trails_by_less_than_noise_goes_on(search):
    assert [run_next(search, score) for score in (0.5, 0.49, 0.45)] == [1, 1, 1 / 8]


def test_a_cross_validated_trial_is_judged_by_the_end_of_its_first_fold(base_model):
    job = tiny.job(base_model(), tiny.dataset(train=300, held_out=0), epochs=2)
    search = search_of(job, rungs=[0.5])
    fold = first_fit(search.job)
    good, bad = search.next_trial(), search.next_trial()
    for step in evaluated_steps(fold):
        assert not search.falls_behind(bad)
        good.add(point(step, 0.9))
        bad.add(point(step, 0.1))
    assert search.falls_behind(bad) and bad.steps == search.stored.full_steps / 3


def test_a_trial_that_diverged_sets_no_bar(search):
    run_next(search, 0.5)
    run_next(search, 0.9)
    search.stored.trials[1].state = "failed"
    assert run_next(search, 0.6) == 1


def test_a_trial_that_is_a_moment_ahead_is_still_judged(search):
    better, ahead = search.next_trial(), search.next_trial()
    first, second, *_ = evaluated_steps(search.job)
    ahead.add(point(first, 0.2))
    assert not search.falls_behind(ahead)
    better.add(point(first, 0.5))
    ahead.add(point(second, 0.3))
    assert search.falls_behind(ahead)
