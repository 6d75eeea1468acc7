"""Choose the combiner and the members from held-out data, and say why."""

from dataclasses import dataclass

import numpy as np

from emoray.data.wording import listed
from emoray.ensemble.combiners import CAUTIOUS, PLAIN, combiner_class
from emoray.ensemble.ensemble import Ensemble
from emoray.ensemble.fitting import Candidate, cross_validate, fit
from emoray.ensemble.held_out import HeldOut
from emoray.ensemble.search import search
from emoray.evaluation.metrics import Metric, resampled_scores, scores
from emoray.tasks import Flags

FEWEST_ROWS_TO_CHOOSE = 1_500
_FEWEST_ROWS_TO_DROP_MEMBERS = 50
_RESAMPLES = 200
_CLEAR_GAIN = 2.5
"""Standard errors of a paired bootstrap."""
_SMALLEST_BRIER_GAIN = 0.01
_SMALLEST_GAIN_OF_A_MEMBER = 0.0005


@dataclass(frozen=True)
class Choice:
    ensemble: Ensemble
    reason: str


def choose(
    held_out: HeldOut, combiner: str, metric: Metric, seed: int, calibrate: bool | None = None
) -> Choice:
    """Fit a named combiner on all members or, for `auto`, find the best combiner and members.

    `calibrate` is as in `fit`. If it is None, `auto` calibrates whatever it picks.
    """
    rows = len(held_out.targets)
    if combiner == "auto" and rows >= FEWEST_ROWS_TO_CHOOSE:
        # Setting every label gives perfect recall, and setting almost none gives high precision.
        one_sided = held_out.task.independent_labels and metric in ("precision", "recall")
        compared_by: Metric = "macro-f1" if one_sided else metric
        candidates = sorted(search(held_out, compared_by, seed), key=lambda each: -each.score)
        cautious = _useful_members(held_out, compared_by, seed)
        chosen = _clearly_better(held_out.targets, cautious, candidates, seed) or cautious
        reason = _explain_search(held_out, chosen, candidates)
        if one_sided:
            reason += _explain_thresholds(held_out, chosen.ensemble, metric, seed)
        calibrate = calibrate is not False
    elif combiner == "auto":
        chosen, calibrate = _useful_members(held_out, metric, seed), calibrate is not False
        reason = _explain_useful_members(held_out, chosen)
    else:
        chosen = cross_validate(held_out, combiner, None, metric, seed)
        reason = f"Used {_describe(chosen.ensemble)}{_explain_as_asked(held_out, combiner)}"
    picked = chosen.ensemble
    ensemble = fit(held_out, picked.combiner_name, picked.members, metric, seed, calibrate)
    return Choice(ensemble, reason)


def keep(earlier: Ensemble, fresh: Choice) -> Choice:
    """`earlier` in the place of `fresh`, whose reason stands if it is for the same choice."""
    if (described := _describe(earlier)) == _describe(fresh.ensemble):
        return Choice(earlier, fresh.reason)
    return Choice(earlier, f"Kept {described}, as chosen when the model was made.")


def _useful_members(held_out: HeldOut, metric: Metric, seed: int) -> Candidate:
    """Start with all. Dearest first, drop each without which the Brier score is no worse."""

    def of(members: list[str]) -> Candidate:
        name = CAUTIOUS if len(members) > 1 else PLAIN
        return cross_validate(held_out, name, members, metric, seed)

    chosen, costs = of(held_out.names), dict(zip(held_out.names, held_out.costs, strict=True))
    if len(held_out.targets) < _FEWEST_ROWS_TO_DROP_MEMBERS:
        return chosen
    for name in sorted(costs, key=lambda name: -costs[name]):
        others = [member for member in chosen.ensemble.members if member != name]
        allowed = (1 + _SMALLEST_GAIN_OF_A_MEMBER) * chosen.squared_errors.mean()
        if others and of(others).squared_errors.mean() <= allowed:
            chosen = of(others)
    return chosen


def _clearly_better(
    targets: Flags, cautious: Candidate, candidates: list[Candidate], seed: int
) -> Candidate | None:
    """The first that scores clearly higher, or has clearly better probabilities at no clear loss.

    Of dozens of candidates, some always lead by luck.
    """
    metric, random = cautious.metric, np.random.default_rng(seed)
    counts = random.poisson(size=(_RESAMPLES, len(targets))).astype(np.float32)
    usual = resampled_scores(targets, cautious.decisions, counts)[metric]
    for each in candidates:
        noise = np.std(resampled_scores(targets, each.decisions, counts)[metric] - usual)
        gain = each.score - cautious.score
        if gain > _CLEAR_GAIN * noise or (gain >= -noise and _beats(each, cautious)):
            return each
    return None


def _beats(one: Candidate, other: Candidate) -> bool:
    """Whether the probabilities of `one` are clearly closer to the truth.

    F1 moves only when a label flips, so on a few hundred texts it hides real gains in noise. The
    Brier score moves with every text, and so tells those gains from luck.
    """
    gains = other.squared_errors - one.squared_errors
    noise = 2 * gains.std() / np.sqrt(len(gains))
    worthwhile = _SMALLEST_BRIER_GAIN * other.squared_errors.mean()
    return bool(gains.mean() > max(noise, worthwhile))


def _explain_search(held_out: HeldOut, chosen: Candidate, candidates: list[Candidate]) -> str:
    best, rows, metric = candidates[0], len(held_out.targets), chosen.metric
    alone = next(filter(_is_plain_member, candidates))
    sentences = [
        f"Chose {_describe(chosen.ensemble)}, out of {len(candidates)} candidates.",
        f"Its cross-validated {metric.replace('-f1', ' F1')} on {rows:,} held-out rows "
        f"is {100 * chosen.score:.1f}.",
    ]
    if chosen.score >= best.score:
        sentences.append("No candidate scored higher.")
    else:
        sentences.append(
            f"The highest was {100 * best.score:.1f}, from {_describe(best.ensemble)}, but among "
            "so many that gap may be luck, and its probabilities are not clearly better."
        )
    if alone not in (chosen, best):
        name = alone.ensemble.members[0]
        sentences.append(f"The best single member, {name}, scored {100 * alone.score:.1f}.")
    return " ".join(sentences)


def _explain_thresholds(held_out: HeldOut, chosen: Ensemble, metric: Metric, seed: int) -> str:
    shipped = cross_validate(held_out, chosen.combiner_name, chosen.members, metric, seed)
    f1 = scores(held_out.targets, shipped.decisions)["macro-f1"]
    return (
        " Candidates were compared with thresholds for macro F1. "
        f"The model's own thresholds favour {metric}, and give "
        f"{100 * shipped.score:.1f} macro {metric} and {100 * f1:.1f} macro F1."
    )


def _explain_useful_members(held_out: HeldOut, chosen: Candidate) -> str:
    dropped = [name for name in held_out.names if name not in chosen.ensemble.members]
    without = f" Adding {listed(dropped)} gave no better probabilities." if dropped else ""
    return (
        f"Used {_describe(chosen.ensemble)}.{without} Comparing combiners takes at least "
        f"{FEWEST_ROWS_TO_CHOOSE:,} held-out rows, and this run has {len(held_out.targets):,}."
    )


def _explain_as_asked(held_out: HeldOut, asked: str) -> str:
    if held_out.fold_logits is None and (combiner := combiner_class(asked)).without_folds:
        return (
            f", as asked. The run has no folds, so {combiner.note_without_folds}. "
            "Train with --folds K to add out-of-fold logits."
        )
    return ", as asked."


def _is_plain_member(candidate: Candidate) -> bool:
    return candidate.ensemble.combiner_name == PLAIN and len(candidate.ensemble.members) == 1


def _describe(ensemble: Ensemble) -> str:
    *others, last = ensemble.members
    if ensemble.combiner_name == PLAIN and not others:
        return f"{last} alone"
    members = f"{', '.join(others)} and {last}" if others else last
    return f"{members}, combined by {ensemble.combiner_name}"
