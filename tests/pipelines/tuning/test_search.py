from dataclasses import replace

import pytest

from emoray.config.loading import load_config, preset_names
from emoray.errors import TrainingError, UserError
from emoray.pipelines.baselines.jobs import plan_baselines
from emoray.pipelines.tuning.trials import stored_searches, stored_trials
from emoray.pipelines.tuning.winners import CONFIG_FILE, with_budget, with_winners, write_config
from emoray.runs.folder import RunFolder
from emoray.runs.jobs import plan_jobs
from tests import tiny
from tests.decoders import save_decoder
from tests.searches import end_next, search_of


@pytest.fixture
def job(base_model):
    return tiny.job(base_model())


@pytest.fixture
def folder(tmp_path):
    return RunFolder(tmp_path)


def test_only_a_finished_trial_wins_and_a_tie_goes_to_the_preset(job, folder):
    search = search_of(job)
    preset = end_next(search, 0.7)
    for score, state in (0.9, "stopped"), (0.9, "failed"), (0.7, "finished"):
        end_next(search, score, state)
    search.stored.save(folder)

    records = stored_trials(folder, [preset.key])
    assert [(r.score, r.stopped_early, r.winner) for r in records] == [
        (0.7, False, True),
        (0.9, True, False),
        (None, False, False),
        (0.7, False, False),
    ]
    assert stored_trials(folder, ["another-job"]) == []


def test_a_new_budget_continues_a_search_and_a_new_space_does_not(job, folder):
    first = search_of(job, trials=2)
    end_next(first, 0.5)
    interrupted = first.next_trial()
    assert not first.wants_trial
    first.stored.save(folder)

    again = search_of(job, stored_searches(folder), trials=3)
    assert again.next_trial() == interrupted
    assert again.next_trial().number == 2
    assert not again.wants_trial
    assert not search_of(job, stored_searches(folder), gammas=[3]).stored.trials
    assert not search_of(replace(job, run_seed=1), stored_searches(folder)).stored.trials


def test_minutes_allow_the_preset_and_any_trial_that_has_time_to_finish(job):
    search = search_of(job, minutes=1)
    search.stored.seconds = 100
    assert search.wants_trial
    end_next(search, 0.5, seconds=20)
    search.stored.seconds = 41
    assert not search.wants_trial
    search.stored.seconds = 39
    for _ in range(13):
        end_next(search, 0.5)
    assert search.wants_trial


def test_a_search_that_is_out_of_time_stays_so_when_a_faster_trial_wins(job):
    search = search_of(job, minutes=1)
    end_next(search, 0.5, seconds=20)
    last = search.next_trial()
    search.stored.seconds = 45
    assert not search.wants_trial
    last.state, last.score, last.seconds = "finished", 0.9, 10
    assert search.stored.winner is last and not search.wants_trial


def test_a_search_with_no_winner_fails_and_can_run_again(job, folder):
    search = search_of(job, trials=1)
    end_next(search, 0.1, "failed").error = "The loss became nan."
    search.check_for_winner(folder)

    assert isinstance(search.failure, TrainingError) and "became nan" in str(search.failure)
    assert search_of(job, stored_searches(folder), trials=1).wants_trial


def test_the_written_config_gives_the_winners_jobs_under_any_preset(base_model, folder, tmp_path):
    decoder, data = save_decoder(tmp_path / "llama"), tiny.dataset(multi_label=True)
    own = {"baselines": {"models": [decoder]}}
    config = load_config("hyb-stack", own, members=[base_model(), f"lora:{decoder}", "linear"])

    def tunable(config):
        members = plan_jobs(data, config)
        names = [job.name for job in members]
        [baseline] = plan_baselines(data, config.baselines, config.seed, names)
        return [*members[:2], baseline.jobs["lora"]], names

    jobs, names = tunable(config)
    searches = [search_of(job) for job in jobs]
    winners = [[end_next(search, score) for score in (0.1, 0.2)][1] for search in searches]
    tuned = with_winners(config, searches, names)
    write_config(folder, tuned)

    for preset in preset_names():
        read = load_config(preset, folder.tuning / CONFIG_FILE)
        assert read == tuned
        assert [job.key for job in tunable(read)[0]] == [winner.key for winner in winners]
        assert "workers" not in read.members[1].model_fields_set


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"trials": 0}, "`trials` cannot be 0"),
        ({"minutes": -1}, "`minutes` cannot be -1"),
        ({"learning_rate_range": [1e-3, 1e-5]}, "lowest rate first"),
        ({"weightings": ["focus"]}, "'focal'"),
        ({"rungs": [1]}, "`rungs` cannot be 1"),
        ({"trails": 3}, "Did you mean `trials`"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(UserError, match=message):
        load_config("quick", {"tuning": settings})


def test_flags_override_the_configs_budget():
    config = load_config("quick", {"tuning": {"trials": 5, "minutes": 9}})
    tuning = with_budget(config, trials=7, minutes=None).tuning
    assert (tuning.most_trials, tuning.minutes) == (7, 9)
