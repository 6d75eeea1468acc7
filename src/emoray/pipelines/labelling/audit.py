"""The rows whose label is probably wrong, by the answers of fits that had not learnt those rows."""

from collections.abc import Callable
from itertools import compress
from pathlib import Path

import numpy as np

from emoray.data.dataset import Split
from emoray.evaluation.records import Record
from emoray.evaluation.report.sections.mistakes import count_swaps
from emoray.pipelines.assemble import Assembly
from emoray.pipelines.combine import stored_assembly
from emoray.pipelines.labelling.out_of_fold import training_probabilities
from emoray.runs.folder import RunFolder
from emoray.tasks import Flags, Floats, Task

_LEAST_ODDS = 5
"""A row is listed if the model thinks another answer this many times as likely as the given one."""
_MOST_PAIRS = 10
_FEWEST_CONFUSIONS = 2


class Suspect(Record):
    file: str | None
    line: int | None
    split: str
    text: str
    given: list[str]
    likely: list[str]
    chance_given_is_right: float


class ConfusedPair(Record):
    labels: tuple[str, str]
    rows: int
    """That have one of the two, and were taken for the other."""


class Audit(Record):
    rows: int
    suspects: list[Suspect]
    """The most doubtful first."""
    confused: list[ConfusedPair]


def audit(path: str | Path, note: Callable[[str], None]) -> Audit:
    """It changes neither the run nor the data."""
    with RunFolder.of_model(path).reading() as folder:
        assembly = stored_assembly(folder)
        dataset, probabilities = assembly.dataset, _unseen_probabilities(assembly, note)
        thresholds = assembly.trial.ensemble.thresholds
    whole, task = Split.joined(list(dataset.splits.values())), dataset.task
    if whole.origins is None:
        note(
            "This run kept no file names or lines. To get them, repeat its `emoray train` command."
        )
    splits = np.repeat(list(dataset.splits), list(map(len, dataset.splits.values())))
    likely, chances, odds = _second_opinion(task, whole.targets, probabilities, thresholds)
    listed = np.flatnonzero(odds >= _LEAST_ODDS)
    suspects = [
        Suspect(
            file=None if whole.origins is None else whole.origins["file"][row],
            line=None if whole.origins is None else int(whole.origins["line"][row]),
            split=splits[row],
            text=whole.texts[row],
            given=list(compress(dataset.labels, whole.targets[row])),
            likely=list(compress(dataset.labels, likely[row])),
            chance_given_is_right=chances[row],
        )
        for row in listed[np.argsort(chances[listed], kind="stable")]
    ]
    confused = _confused(dataset.labels, whole.targets, task.decide(probabilities))
    return Audit(rows=len(whole), suspects=suspects, confused=confused)


def _unseen_probabilities(assembly: Assembly, note: Callable[[str], None]) -> Floats:
    """For the rows of all three splits, in order."""
    ensemble, dataset = assembly.trial.ensemble, assembly.dataset
    held_out = assembly.trial.scores_like(ensemble)
    used = assembly.held_out.positions(ensemble.members)
    test = ensemble.probabilities(assembly.test_logits[used])
    if dataset.is_cross_validated:
        return np.concatenate([held_out, test])
    return np.concatenate([training_probabilities(assembly, note), held_out, test])


def _second_opinion(
    task: Task, targets: Flags, probabilities: Floats, thresholds: Floats
) -> tuple[Flags, Floats, Floats]:
    """The likely labels, and the chance of and the odds against each row's most doubtful one."""
    ballots, given = task.to_ballots(probabilities), task.to_ballots(targets.astype(np.float64))
    chances = (ballots * given).sum(axis=-1).clip(min=1e-12)
    odds = ballots.max(axis=-1) / chances
    if task.independent_labels:
        # A rare label is given at a low probability, so the odds must hold from its threshold too.
        at_threshold = np.exp(task.to_logits(thresholds))
        odds *= np.minimum(np.where(targets, at_threshold, 1 / at_threshold), 1)
    doubted = np.where(odds >= _LEAST_ODDS, chances, 1).min(axis=1)
    # Of several labels, those that are not in doubt stay as they were given.
    likely = np.where(odds >= _LEAST_ODDS, task.decide(probabilities), targets)
    if targets.any(axis=1).all():
        bare = np.flatnonzero(~likely.any(axis=1))
        likely[bare, probabilities[bare].argmax(axis=1)] = True
    return likely, doubted, odds.max(axis=1) * (likely != targets).any(axis=1)


def _confused(labels: list[str], targets: Flags, decisions: Flags) -> list[ConfusedPair]:
    swaps = count_swaps(targets, decisions)
    counts = np.triu(swaps + swaps.T)
    firsts, seconds = np.unravel_index(
        np.argsort(-counts, None, "stable")[:_MOST_PAIRS], counts.shape
    )
    return [
        ConfusedPair(labels=(labels[first], labels[second]), rows=int(counts[first, second]))
        for first, second in zip(firsts, seconds, strict=True)
        if counts[first, second] >= _FEWEST_CONFUSIONS
    ]
