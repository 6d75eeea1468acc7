"""How many texts the model can answer alone, at each accuracy that a user might ask for."""

import numpy as np

from emoray.evaluation.records import Record
from emoray.tasks import Flags, Floats
from emoray.trust.confidence import Confidence

_USUAL_ACCURACIES = 0.7, 0.8, 0.9, 0.95, 0.99
_POINTS = 50
_FEWEST_ANSWERS_ON_THE_CURVE = 10


class Coverage(Record):
    answered: float
    """The share of texts that need no review."""
    accuracy: float | None
    """Of those answers, if there are any."""


class Promise(Coverage):
    asked: float


class Review(Record):
    curve: list[Coverage]
    """As the model answers more texts, surest first."""
    promises: list[Promise]


def review_of(fitted: Confidence, confidence: Floats, right: Flags) -> Review:
    """`confidence` and `right` are of the scored texts."""
    hits, count = right[np.argsort(-confidence, kind="stable")].cumsum(), len(right)
    sizes = np.linspace(min(_FEWEST_ANSWERS_ON_THE_CURVE, count), count, _POINTS).astype(int)

    def promise(asked: float) -> Promise:
        passed = right[confidence >= fitted.limit(asked)]
        accuracy = passed.mean() if len(passed) else None
        return Promise(asked=asked, answered=len(passed) / count, accuracy=accuracy)

    return Review(
        curve=[Coverage(answered=n / count, accuracy=hits[n - 1] / n) for n in np.unique(sizes)],
        promises=list(map(promise, _USUAL_ACCURACIES)),
    )
