"""Searches whose trials are given their scores, and train nothing."""

from emoray.config.tuning import TuningSettings
from emoray.evaluation.records import CurvePoint
from emoray.pipelines.tuning.search import Search
from emoray.training import schedule


def search_of(job, known=(), **settings):
    return Search(job, TuningSettings(**settings), "macro-f1", known)


def evaluated_steps(job):
    return [step for step in range(1, job.steps + 1) if schedule.is_evaluated(job, step)]


def point(step, score):
    return CurvePoint(step=step, epoch=0, train_loss=1, validation_loss=1, validation_score=score)


def end_next(search, score, state="finished", seconds=0.0):
    trial = search.next_trial()
    trial.add(point(search.job.steps, score))
    trial.state, trial.seconds = state, seconds
    return trial
