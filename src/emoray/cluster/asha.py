"""Which trials to stop early, by Ray Tune's ASHA."""

from types import SimpleNamespace

from ray.tune.schedulers import ASHAScheduler, TrialScheduler

from emoray.runs.search import Search
from emoray.runs.trials import Trial
from emoray.tuning.rungs import rung_scores


def falls_behind(search: Search, trial: Trial) -> bool:
    """Whether the trial's latest evaluation is at a rung that it does not pass.

    The scheduler is filled from the stored curves, so it is the same after an interruption, and a
    trial that led and then diverged sets no bar for the others.
    """
    job, rungs, factor = search.job, search.settings.rungs, search.settings.reduction_factor
    scores = rung_scores(job, rungs, trial.curve)
    if scores == rung_scores(job, rungs, trial.curve[:-1]) or trial.steps == job.steps:
        return False
    # ASHA spaces its rungs by the reduction factor. Ours are closer, so each is asked on its own.
    asha = ASHAScheduler("rung", "score", "max", 1, 1, factor, stop_last_trials=False)

    def passes(number: int, score: float) -> bool:
        entrant = SimpleNamespace(trial_id=number)
        asha.on_trial_add(None, entrant)
        decision = asha.on_trial_result(None, entrant, {"rung": 1, "score": score})
        return bool(decision == TrialScheduler.CONTINUE)

    for rival in search.stored.trials:
        theirs = rung_scores(job, rungs, rival.curve)
        if rival is not trial and rival.state != "failed" and len(theirs) >= len(scores):
            passes(rival.number, theirs[len(scores) - 1])
    return not passes(trial.number, scores[-1])
