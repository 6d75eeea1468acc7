"""Every figure on the report's page, in one model that is also `report.json`."""

from collections.abc import Mapping, Sequence
from math import isfinite
from typing import Any

from emoray.data.dataset import Dataset, Split
from emoray.data.wording import counted
from emoray.ensemble.cascade.fitting import FittedCascade
from emoray.ensemble.held_out import HeldOut
from emoray.ensemble.selection import Choice
from emoray.evaluation import scoring
from emoray.evaluation.bootstrap import Bootstrap
from emoray.evaluation.metrics import Metric
from emoray.evaluation.records import BaselineResult, MemberRecord, Record, TrialRecord
from emoray.evaluation.report import verdict
from emoray.evaluation.report.candidates import CandidateEvaluator
from emoray.evaluation.report.sections.baselines import BaselineRow, OtherModelScorer
from emoray.evaluation.report.sections.data import DataSummary, summarise_data
from emoray.evaluation.report.sections.jury import Jury, examine_jury
from emoray.evaluation.report.sections.mistakes import (
    Confusion,
    Mistake,
    confident_mistakes,
    confusion,
)
from emoray.evaluation.report.sections.outlook import LogitsByRows, Outlook, outlook_of
from emoray.evaluation.report.sections.ranking import (
    RankingRow,
    best_first,
    cascade_row,
    rank,
    student_row,
)
from emoray.evaluation.report.sections.review import Review, review_of
from emoray.evaluation.report.sections.speed import CascadeScorer, CascadeSummary, Student
from emoray.evaluation.report.sections.subsets import SubsetRow, subset_table
from emoray.tasks import Floats
from emoray.trust.confidence import Confidence


class BaseReport(Record):
    """What can be reported without an ensemble. Scores run from 0 to 1."""

    run: str = ""
    """The name of its folder."""
    headline: str
    verdict: str
    """Paragraphs, with a blank line between them."""
    task: str
    labels: list[str]
    metric: Metric
    split: str
    """The one that was scored: "test" or, with no test texts, "validation" or "out-of-fold".
    With no labels at all it is "none"."""
    rows: int
    baselines: list[BaselineRow]
    trials: list[TrialRecord]
    data: DataSummary


class Report(BaseReport):
    chosen: RankingRow
    """What `predict` runs. The labels, calibration and mistakes below are its own."""
    full: RankingRow
    """What `predict --full` runs. With no cascade, that is the same."""
    cascade: CascadeSummary | None
    outlook: Outlook
    plan: list[str]
    """Why these members were trained, if emoray chose them."""
    reason: str
    best_member: str
    """As picked on validation data."""
    ranking: list[RankingRow]
    subsets: list[SubsetRow]
    per_label: list[scoring.LabelScore]
    confusion: Confusion
    calibration_error: float
    reliability: list[scoring.ReliabilityBin]
    review: Review
    jury: Jury | None
    members: list[MemberRecord]
    mistakes: list[Mistake]


def build_report(
    dataset: Dataset,
    held_out: HeldOut,
    test_logits: Floats,
    members: Sequence[MemberRecord],
    choice: Choice,
    *,
    metric: Metric,
    seed: int,
    confidence: Confidence,
    cascade: FittedCascade | None = None,
    student: Student | None = None,
    all_subsets: bool = False,
    baselines: Sequence[BaselineResult] = (),
    trials: Sequence[TrialRecord] = (),
    probes: Mapping[str, LogitsByRows] = {},
    plan: Sequence[str] = (),
) -> Report:
    """Score the choice and its rivals. `test_logits` is in the order of `held_out.names`."""
    split = _scored_split(dataset)[1]
    bootstrap = Bootstrap(split.targets, seed)
    logits = test_logits if len(dataset.test) else None
    evaluator = CandidateEvaluator(held_out, logits, bootstrap, metric, seed)
    combination = evaluator.add(choice.ensemble)
    scored, probabilities = evaluator.score(combination), evaluator.probabilities(choice.ensemble)
    ranking = rank(evaluator, combination, members, trials)
    chosen = full = next(row for row in ranking if row.chosen)
    on_test, summary = dict(zip(held_out.names, test_logits, strict=True)), None
    if student:
        others = OtherModelScorer(dataset, bootstrap, metric, seed)
        own, _ = others.score(student.validation_logits, student.test_logits)
        ranking.append(student_row(evaluator, student.record, own))
        members, on_test[student.record.name] = [*members, student.record], student.test_logits
    if cascade and cascade.cascade.stages:
        scorer = CascadeScorer(evaluator, combination, cascade, members, on_test)
        scored, probabilities, summary = scorer.scored, scorer.probabilities, scorer.summary()
        asked = [member for member in members if member.name in cascade.cascade.members]
        full = chosen.model_copy(update={"chosen": False})
        chosen = cascade_row(evaluator, full, scored, asked, summary.texts_per_second)
        ranking = [chosen, *(full if row.chosen else row for row in ranking)]
    best_member = evaluator.best_members()[0]
    bins = scoring.reliability(dataset.task, split.targets, probabilities)
    right = (choice.ensemble.decide(probabilities) == split.targets).all(axis=1)
    rivals = [row for row in ranking if row.chosen or (row is not full and row.kind != "student")]
    findings = verdict.about_ensemble(rivals, chosen, best_member, metric, _scored_texts(dataset))
    findings += verdict.about_cascade(summary, full, metric) if summary else []
    voters = [member for member in members if member.name in choice.ensemble.members]
    findings += verdict.about_training(voters)
    outlook = outlook_of(dataset, evaluator, scored, voters, probes)
    paragraphs = [
        findings,
        verdict.about_estimate(outlook, chosen.scores[metric].value, dataset),
        verdict.about_simpler_answers(outlook),
    ]
    table = OtherModelScorer(dataset, bootstrap, metric, seed, scored).table(baselines, trials)
    return Report(
        **_shared_fields(dataset, metric, paragraphs, table, trials),
        headline=verdict.ensemble_headline(rivals, chosen),
        chosen=chosen,
        full=full,
        cascade=summary,
        outlook=outlook,
        plan=list(plan),
        reason=f"{choice.reason} {cascade.reason}" if cascade else choice.reason,
        best_member=best_member,
        ranking=best_first(ranking, metric),
        subsets=subset_table(evaluator, combination) if all_subsets else [],
        per_label=scoring.label_scores(dataset.labels, split.targets, scored.decisions),
        confusion=confusion(dataset.labels, split.targets, scored.decisions),
        calibration_error=scoring.calibration_error(bins),
        reliability=bins,
        review=review_of(confidence, confidence.of(choice.ensemble, probabilities), right),
        jury=examine_jury(evaluator, combination),
        members=[_finite(member) for member in members],
        mistakes=confident_mistakes(dataset.labels, split, probabilities, scored.decisions),
    )


def build_baseline_report(
    dataset: Dataset,
    baselines: Sequence[BaselineResult],
    *,
    metric: Metric,
    seed: int,
    trials: Sequence[TrialRecord] = (),
) -> BaseReport:
    """The report of a folder that holds baselines and no ensemble."""
    bootstrap = Bootstrap(_scored_split(dataset)[1].targets, seed)
    table = OtherModelScorer(dataset, bootstrap, metric, seed).table(baselines, trials)
    return BaseReport(
        **_shared_fields(dataset, metric, [], table, trials),
        headline=verdict.baseline_headline(table),
    )


def _shared_fields(
    dataset: Dataset,
    metric: Metric,
    findings: list[list[str]],
    baselines: list[BaselineRow],
    trials: Sequence[TrialRecord],
) -> dict[str, Any]:
    (split, rows), data = _scored_split(dataset), summarise_data(dataset)
    paragraphs = [
        *findings,
        verdict.about_baselines(baselines, metric, _scored_texts(dataset)),
        verdict.cautions(split, len(rows), data.duplicates),
    ]
    return {
        "verdict": "\n\n".join(" ".join(sentences) for sentences in paragraphs if sentences),
        "task": dataset.task.name,
        "labels": dataset.labels,
        "metric": metric,
        "split": split,
        "rows": len(rows),
        "baselines": baselines,
        "trials": [_finite(trial) for trial in trials],
        "data": data,
    }


def _scored_split(dataset: Dataset) -> tuple[str, Split]:
    if len(dataset.test):
        return "test", dataset.test
    return "out-of-fold" if dataset.is_cross_validated else "validation", dataset.held_out


def _scored_texts(dataset: Dataset) -> str:
    name, split = _scored_split(dataset)
    return counted(len(split), f"{name} text")


def _finite[Run: (MemberRecord, TrialRecord)](run: Run) -> Run:
    """Leave out what a run measured after it diverged, since JSON has no NaN."""
    update: dict[str, Any] = {
        "curve": [
            point
            for point in run.curve
            if isfinite((point.train_loss or 0) + point.validation_loss + point.validation_score)
        ]
    }
    if isinstance(run, TrialRecord) and not isfinite(run.score or 0):
        update["score"] = None
    return run.model_copy(update=update)
