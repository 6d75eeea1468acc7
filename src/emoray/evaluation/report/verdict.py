"""What the figures come to, in plain words."""

import math
from collections.abc import Sequence

from emoray.data.dataset import Dataset
from emoray.data.wording import counted, listed
from emoray.evaluation.bootstrap import Interval, PairedTest
from emoray.evaluation.metrics import Metric
from emoray.evaluation.records import CurvePoint, MemberRecord
from emoray.evaluation.report.sections.baselines import BaselineRow
from emoray.evaluation.report.sections.data import Duplicates
from emoray.evaluation.report.sections.outlook import Outlook
from emoray.evaluation.report.sections.ranking import RankingRow
from emoray.evaluation.report.sections.speed import CascadeSummary
from emoray.evaluation.wording import METHOD_NAMES, METRIC_NAMES, p_value, percent, signed_span

FEW_TEXTS = 100
NOTABLE_OVERLAP = 0.01
NOTABLE_GAIN = 0.05
GAIN_WORTH_LABELLING = 0.01


def ensemble_headline(ranking: Sequence[RankingRow], chosen: RankingRow) -> str:
    test = chosen.against_best_member
    if len(ranking) == 1:
        return "One member, with no ensemble to compare"
    if test is None:
        return "The best member ships alone"
    subject = "The ensemble" if len(chosen.members) > 1 else "The model"
    if not test.significant:
        return f"{subject} is within noise of the best member"
    return f"{subject} {'beats' if test.difference.value > 0 else 'is worse than'} the best member"


def about_ensemble(
    ranking: Sequence[RankingRow], chosen: RankingRow, best_member: str, metric: Metric, scored: str
) -> list[str]:
    in_cascade = chosen.kind == "cascade"
    model = f"The model, {chosen.members[0] if in_cascade else chosen.name},"
    if len(chosen.members) > 1:
        model = f"The ensemble of {listed(chosen.members)}, combined by {chosen.combiner},"
    if in_cascade:
        model += " behind its cascade,"
    sentences = [f"{model} scores {with_interval(chosen.scores[metric], metric)} on {scored}."]
    if test := chosen.against_best_member:
        rival = f"{best_member}, the best member on validation data"
        sentences.append(f"That is {_gap(test, rival)}.")
    elif len(ranking) > 1:
        sentences.append("It was the best member on validation data, and ships without the others.")
    if rival_row := _passed_over(ranking, chosen, best_member, metric):
        sentences.append(
            f"On these texts {rival_row.name} scores higher, at"
            f" {percent(rival_row.scores[metric].value)}, but held-out rows did not show that"
            " it is clearly better."
        )
    return sentences


def about_cascade(cascade: CascadeSummary, full: RankingRow, metric: Metric) -> list[str]:
    return [
        f"With --full, which skips the cascade, it scores {percent(full.scores[metric].value)}.",
        f"The cascade gives {percent(cascade.agreement)}% of the texts the same labels, for"
        f" {cascade.work:.0%} of the work.",
    ]


def about_training(members: Sequence[MemberRecord]) -> list[str]:
    rising = [member for member in members if _was_still_rising(member.curve)]
    if not rising:
        return []
    epochs = 2 * math.ceil(max(member.curve[-1].epoch for member in rising))
    return [
        f"When training ended, {listed(member.name for member in rising)}"
        f" {'was' if len(rising) == 1 else 'were'} still improving fast."
        f" Try again with --epochs {epochs} --overwrite."
    ]


def about_estimate(outlook: Outlook, measured: float, dataset: Dataset) -> list[str]:
    rows = counted(len(dataset.train), "training text")
    if len(dataset.test):
        chosen_on = "by cross-validation" if dataset.is_cross_validated else "on validation texts"
        return [
            f"It learnt from {rows}, and every choice was made {chosen_on}. The test texts had no"
            " part in either, so expect that score on new texts like them."
        ]
    if outlook.rows_per_fit is None:
        return []
    expected = f"so expect about {percent(outlook.estimate)} on new texts"
    if not outlook.probe:
        expected = "so it may do a little better on new texts"
    elif outlook.estimate > measured:
        expected += ", going by the probe's learning curve"
    return [
        f"That score is from cross-validation: each of the {rows} was scored by members that had"
        f" learnt about {outlook.rows_per_fit:,} of the others.",
        f"The model that ships has learnt them all, {expected}.",
    ]


def about_simpler_answers(outlook: Outlook) -> list[str]:
    sentences = [f"Giving every text the same answer scores {percent(outlook.trivial_score)}."]
    if probe := outlook.probe:
        gain = f"{100 * probe.gain_from_doubling:.0f}"
        sentences += [
            f"A probe on frozen embeddings scores {percent(probe.score)}, and the model is"
            f" {_gap(probe.lead, 'it')}.",
            f"More labels would help: twice as many should raise the probe's score by about {gain}."
            if probe.gain_from_doubling >= GAIN_WORTH_LABELLING
            else "The probe gains little from more labels, though fine-tuned members still may.",
        ]
    return sentences


def baseline_headline(baselines: Sequence[BaselineRow]) -> str:
    best = _best(baselines)
    return f"The best baseline is {_title(best)}" if best else "No baseline has a result"


def about_baselines(baselines: Sequence[BaselineRow], metric: Metric, scored: str) -> list[str]:
    sentences = []
    if (best := _best(baselines)) and best.best_method:
        result = best.methods[best.best_method]
        sentences.append(
            f"The best baseline on validation data, {_title(best)}, scores"
            f" {with_interval(result.scores[metric], metric)} on {scored}."
        )
        if result.against_chosen:
            sentences.append(f"That is {_gap(result.against_chosen, 'the model that ships')}.")
    if failed := [row.name for row in baselines if row.error]:
        sentences.append(f"{counted(len(failed), 'baseline')} failed: {listed(failed)}.")
    return sentences


def cautions(split: str, rows: int, duplicates: Duplicates) -> list[str]:
    sentences = []
    if split == "validation":
        sentences.append(
            "There is no test split, so these scores come from the validation texts that guided"
            " every choice, and are likely too high."
        )
    if rows < FEW_TEXTS:
        sentences.append(f"With only {counted(rows, 'text')}, the scores and intervals are rough.")
    sentences += [
        f"The training data also holds {overlap.rows:,} of the {split} texts, which can flatter"
        " the scores."
        for overlap in duplicates.overlaps
        if (overlap.split, overlap.also_in) == (split, "train")
        and overlap.rows >= NOTABLE_OVERLAP * rows
    ]
    return sentences


def _was_still_rising(curve: Sequence[CurvePoint]) -> bool:
    if len(curve) < 2:
        return False
    *earlier, last = curve
    gain = last.validation_score - max(point.validation_score for point in earlier)
    return gain >= NOTABLE_GAIN and last.validation_loss < earlier[-1].validation_loss


def _passed_over(
    ranking: Sequence[RankingRow], chosen: RankingRow, best_member: str, metric: Metric
) -> RankingRow | None:
    """A member that outscores the model and its rival, or a combiner with a gain that it lacks."""
    rival = next((row for row in ranking if row.name == best_member), chosen).scores[metric].value
    for row in ranking:
        higher = row.scores[metric].value > chosen.scores[metric].value
        other_member = row.kind == "member" and row.scores[metric].value > rival
        missed_gain = _beats_best_member(row) and not _beats_best_member(chosen)
        if higher and (other_member or missed_gain):
            return row
    return None


def _beats_best_member(row: RankingRow) -> bool:
    test = row.against_best_member
    return test is not None and test.significant and test.difference.value > 0


def _best(baselines: Sequence[BaselineRow]) -> BaselineRow | None:
    return max(
        (row for row in baselines if row.methods),
        key=lambda row: max(result.validation_score for result in row.methods.values()),
        default=None,
    )


def _title(row: BaselineRow) -> str:
    return f"{row.name} ({METHOD_NAMES[row.best_method]})" if row.best_method else row.name


def with_interval(score: Interval, metric: Metric) -> str:
    return (
        f"{percent(score.value)} {METRIC_NAMES[metric]}"
        f" (95% interval {percent(score.low)} to {percent(score.high)})"
    )


def _gap(test: PairedTest, rival: str) -> str:
    gap = test.difference.value
    points = percent(abs(gap))
    distance = f"{points} points {'above' if gap > 0 else 'below'}"
    finding = "more than noise" if test.significant else "within noise"
    return (
        f"{distance if float(points) else 'level with'} {rival}. The gap is {finding}"
        f" ({signed_span(test.difference)}, {p_value(test.p_value)})"
    )
