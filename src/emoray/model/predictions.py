"""One text's prediction, in the shape that the command line and the endpoint give it."""

from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple, NotRequired, TypedDict

import numpy as np

from emoray.data.wording import counted
from emoray.ensemble.ensemble import Ensemble
from emoray.errors import UserError
from emoray.model.question import Question
from emoray.tasks import Flags, Floats
from emoray.trust.confidence import Confidence
from emoray.trust.files import Trust


class MemberVote(TypedDict):
    name: str
    credibility: float | None
    scores: dict[str, float]


class Word(TypedDict):
    word: str
    label: str
    weight: float


class Prediction(TypedDict):
    labels: list[str]
    scores: dict[str, float]
    confidence: float | None
    unfamiliar: bool | None
    review: NotRequired[bool]
    members: NotRequired[list[MemberVote]]
    words: NotRequired[list[Word]]


class Answers(NamedTuple):
    """A row of NaN stands for a blank text, which gets no labels, scores or votes."""

    probabilities: Floats
    unfamiliar: Flags
    logits: Floats
    """[member, text, label] of the ensemble's members, or of none if no explanation is wanted."""


@dataclass(frozen=True)
class PredictionBuilder:
    """Puts the labels' names to an ensemble's numbers."""

    ensemble: Ensemble
    labels: list[str]
    trust: Trust | None
    """A folder of format 1 has none."""

    @property
    def judge(self) -> str | None:
        return self.trust.judge if self.trust else None

    def chosen(self, probabilities: Floats) -> list[list[str]]:
        decisions = self.ensemble.decide(probabilities) & _has_scores(probabilities)[:, None]
        return [list(compress(self.labels, flags)) for flags in decisions.tolist()]

    def confidence(self, probabilities: Floats) -> Floats:
        fitted = self.trust.confidence if self.trust else Confidence.unmeasured()
        return fitted.of(self.ensemble, probabilities)

    def warning(self, accuracy: float | None) -> str | None:
        """Why all answers will be marked for review, if they will. Raises if it cannot tell."""
        if accuracy is None or np.isfinite(self._review_limit(accuracy)):
            return None
        assert self.trust is not None
        cause = "The model has no labelled rows to measure its accuracy on"
        if rows := len(self.trust.confidence.held_out):
            cause = (
                f"The model's {counted(rows, 'held-out row')} do not show that even its surest "
                f"answers are right {100 * accuracy:g}% of the time"
            )
        fix = "Ask for less, or label more rows" if rows else "Label some, and train again"
        return f"{cause}, so every answer is marked for review. {fix}."

    def predictions(self, answers: Answers, question: Question) -> list[Prediction]:
        """Without `words`, which take more scoring."""
        probabilities = answers.probabilities
        confidence, can_tell = self.confidence(probabilities), bool(self.judge)
        predictions = [
            Prediction(
                labels=labels,
                scores=scores,
                confidence=sure if scores else None,
                unfamiliar=unfamiliar if scores and can_tell else None,
            )
            for labels, scores, sure, unfamiliar in zip(
                self.chosen(probabilities),
                self._scores(probabilities, question.top_k),
                confidence.tolist(),
                answers.unfamiliar.tolist(),
                strict=True,
            )
        ]
        if question.accuracy is not None:
            # The accuracy was measured on familiar texts, and says nothing of others.
            passes = (confidence >= self._review_limit(question.accuracy)) & ~answers.unfamiliar
            for prediction, passed in zip(predictions, passes.tolist(), strict=True):
                prediction["review"] = not passed
        if question.explain:
            self._add_votes(predictions, answers.logits, question.top_k)
        return predictions

    def _review_limit(self, accuracy: float) -> float:
        if self.trust is None:
            raise UserError(
                "This model was made before emoray kept its held-out answers, so it cannot promise "
                "an accuracy. Run `emoray combine` on its run's folder, or train it again."
            )
        return self.trust.confidence.limit(accuracy)

    def _add_votes(self, predictions: list[Prediction], logits: Floats, top_k: int | None) -> None:
        for prediction in predictions:
            prediction["members"] = []
        for name, own in zip(self.ensemble.members, logits, strict=True):
            credibility = self.ensemble.credibility.get(name)
            own_scores = self._scores(self.ensemble.task.activate(own), top_k)
            for prediction, scores in zip(predictions, own_scores, strict=True):
                if scores:
                    vote = MemberVote(name=name, credibility=credibility, scores=scores)
                    prediction["members"].append(vote)

    def _scores(self, probabilities: Floats, top_k: int | None) -> list[dict[str, float]]:
        """In the order of the labels or, with `top_k`, highest first."""
        names = [self.labels] * len(probabilities)
        scored = _has_scores(probabilities).tolist()
        if top_k is not None:
            best = np.argsort(-probabilities, kind="stable")[:, :top_k]
            names = np.array(self.labels, object)[best].tolist()
            probabilities = np.take_along_axis(probabilities, best, axis=1)
        rows = zip(names, probabilities.tolist(), scored, strict=True)
        return [dict(zip(own, row, strict=True)) if has else {} for own, row, has in rows]


def _has_scores(numbers: Floats) -> Flags:
    return ~np.isnan(numbers[:, 0])
