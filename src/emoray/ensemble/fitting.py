"""Fit one named combiner with its calibration and thresholds, and cross-validate the whole."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from itertools import combinations
from typing import NamedTuple

import numpy as np

from emoray.ensemble.calibration import Calibration, calibration_for
from emoray.ensemble.combiners import COMBINERS, combiner_class
from emoray.ensemble.combiners.base import Combiner
from emoray.ensemble.ensemble import Ensemble
from emoray.ensemble.held_out import HeldOut
from emoray.ensemble.thresholds import fit_thresholds
from emoray.errors import UserError
from emoray.evaluation.metrics import Metric, scores
from emoray.tasks import Flags, Floats, Task

# EM-1 to EM-11 of the Hyb-Stack paper, by position in BERT, DistilBERT, RoBERTa, mBERT.
_PAPER_SUBSETS = ("02", "01", "03", "23", "13", "12", "023", "012", "013", "123", "0123")


class CrossFit(NamedTuple):
    """A fitted combiner, and the answers for each validation text when fitted without it."""

    combiner: Combiner
    combined: Floats
    """The combiner's own output, before calibration."""
    probabilities: Floats
    decisions: Flags


@dataclass(frozen=True, eq=False)
class Candidate:
    """A fitted ensemble, and how it did on each validation text when fitted without it."""

    ensemble: Ensemble
    metric: Metric
    decisions: Flags
    squared_errors: Floats
    """The Brier score of each text."""
    score: float
    refit: Callable[[], CrossFit]
    """Works out the scores again. Keeping them for dozens of candidates would take much memory."""

    def scores_like(self, ensemble: Ensemble) -> Floats:
        """What `ensemble`, which is this one with or without calibration, gives unseen texts."""
        unseen = self.refit()
        return unseen.probabilities if ensemble.calibration else unseen.combined


def fit(
    held_out: HeldOut,
    combiner: str,
    members: list[str] | None,
    metric: Metric,
    seed: int,
    calibrate: bool | None = None,
) -> Ensemble:
    """Fit `combiner` on `members`, or on all of them.

    Probabilities are calibrated unless `calibrate` is false. If it is None, `credibility` alone
    goes without, and gives the paper's formula as it is. The labels are the same either way.
    """
    ensemble = cross_validate(held_out, combiner, members, metric, seed).ensemble
    if calibrate is None:
        calibrate = ensemble.combiner.calibrated_by_default
    return ensemble if calibrate else ensemble.uncalibrated()


def subsets(names: list[str]) -> list[list[str]]:
    """Every subset of two or more members, smallest first. Four come in the paper's order."""
    if len(names) == 4:
        return [[names[int(digit)] for digit in subset] for subset in _PAPER_SUBSETS]
    return [list(each) for size in range(2, len(names) + 1) for each in combinations(names, size)]


def cross_validate(
    held_out: HeldOut, combiner: str, members: list[str] | None, metric: Metric, seed: int
) -> Candidate:
    """Fit and cross-validate, or recall the result of doing so."""
    if combiner not in COMBINERS:
        known = ", ".join(COMBINERS)
        raise UserError(f"Cannot fit the combiner '{combiner}'. Use one of {known}.")
    if not len(held_out.targets):
        raise UserError("There are no validation rows to fit a combiner on. Add some.")
    if held_out.fold_logits is None and (equal := combiner_class(combiner).without_folds):
        same = cross_validate(held_out, equal, members, metric, seed)
        return replace(same, ensemble=replace(same.ensemble, combiner_name=combiner))
    members = held_out.names if members is None else members
    key = (combiner, tuple(members), metric, seed)
    if key not in held_out.cache:
        held_out.cache[key] = _fit_candidate(held_out, combiner, members, metric, seed)
    return held_out.cache[key]


def _fit_candidate(
    held_out: HeldOut, name: str, members: list[str], metric: Metric, seed: int
) -> Candidate:
    task, targets, positions = held_out.task, held_out.targets, held_out.positions(members)

    def cross_fit() -> CrossFit:
        combiner, unseen = combiner_class(name).cross_fit(held_out, positions, seed)
        probabilities, decisions = np.empty_like(unseen), np.empty_like(targets)
        for rest, left_out in held_out.parts(seed):
            calibration, thresholds = _fit_last_steps(task, unseen[~left_out], rest.targets, metric)
            probabilities[left_out] = calibration.apply(unseen[left_out])
            decisions[left_out] = task.decide(probabilities[left_out], thresholds)
        return CrossFit(combiner, unseen, probabilities, decisions)

    combiner, unseen, probabilities, decisions = cross_fit()
    credibility = held_out.member_scores("macro-f1").tolist()
    ensemble = Ensemble(
        task,
        name,
        list(members),
        dict(zip(held_out.names, credibility, strict=True)),
        combiner,
        *_fit_last_steps(task, unseen, targets, metric),
    )
    squared_errors = np.square(probabilities - targets).sum(axis=1)
    score = scores(targets, decisions)[metric]
    return Candidate(ensemble, metric, decisions, squared_errors, score, cache(cross_fit))


def decide_alone(task: Task, logits: Floats, targets: Flags, metric: Metric) -> Flags:
    """One member's labels, with any thresholds fitted on these very rows."""
    probabilities = task.activate(logits.astype(np.float64))
    if not task.independent_labels:
        return task.decide(probabilities)
    calibration, thresholds = _fit_last_steps(task, probabilities, targets, metric)
    return task.decide(calibration.apply(probabilities), thresholds)


def _fit_last_steps(
    task: Task, combined: Floats, targets: Flags, metric: Metric
) -> tuple[Calibration, Floats]:
    calibration = calibration_for(task).fit(combined, targets)
    if not task.independent_labels:
        return calibration, np.zeros(targets.shape[1])
    return calibration, fit_thresholds(calibration.apply(combined), targets, metric)
