"""What an ingress counts, and the Prometheus page of all of them together."""

from collections import Counter as Tally
from collections.abc import Iterable, Sized
from functools import partial
from itertools import chain
from types import SimpleNamespace

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, Metric, generate_latest

from emoray.model.predictions import Prediction

_SECONDS = 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300
_CONFIDENCES = 0.1, 0.3, 0.5, 0.7, 0.8, 0.9, 0.95, 0.99
_TEXTS = [2**power for power in range(11)]


class Metrics:
    def __init__(self, model_id: str, replica: str) -> None:
        self._identity = {"model": model_id, "replica": replica}
        self._queues: dict[str, list[Sized]] = {}
        self._registry = CollectorRegistry()
        histogram = partial(Histogram, namespace="emoray", registry=self._registry)
        counter = partial(Counter, namespace="emoray", registry=self._registry)
        gauge = partial(Gauge, namespace="emoray", registry=self._registry)
        self.request_seconds = histogram(
            "request_seconds", "Time to answer a POST.", ["route", "status"], buckets=_SECONDS
        )
        self.fallback_texts = counter(
            "stand_in_texts",
            "Texts that the ingress scored for a member with no replica of this model.",
            ["member"],
        )
        self._batch_texts = histogram("batch_texts", "Texts in a batch.", ["stage"], buckets=_TEXTS)
        self._queued_texts = gauge("queued_texts", "Texts that wait for a batch.", ["stage"])
        self._answered_texts = counter("answered_texts", "Texts that went no further.", ["stage"])
        self._labels = counter("predicted_labels", "Times a label was chosen.", ["label"])
        self._confidence = histogram("confidence", "Answers' confidence.", buckets=_CONFIDENCES)
        self._flagged = {
            "unfamiliar": counter("unfamiliar_texts", "Texts unlike those of training."),
            "review": counter("review_texts", "Answers that were marked for review."),
        }

    def stage(self, name: str, queue: Sized) -> tuple[Histogram, Counter]:
        """Watch a stage's queue, and give its metrics for batch sizes and answered texts."""
        self._queues.setdefault(name, []).append(queue)
        self._queued_texts.labels(name).set_function(lambda: sum(map(len, self._queues[name])))
        return self._batch_texts.labels(name), self._answered_texts.labels(name)

    def count(self, predictions: list[Prediction]) -> None:
        chosen = Tally(label for prediction in predictions for label in prediction["labels"])
        for label, count in chosen.items():
            self._labels.labels(label).inc(count)
        for prediction in predictions:
            self._confidence.observe(prediction["confidence"] or 0)
        for field, counter in self._flagged.items():
            if count := sum(bool(prediction.get(field)) for prediction in predictions):
                counter.inc(count)

    def collect(self) -> list[Metric]:
        families = list(self._registry.collect())
        for family in families:
            family.samples = [
                sample._replace(labels=self._identity | sample.labels)
                for sample in family.samples
                if not sample.name.endswith("_created")
            ]
        return families


def metrics_page(replicas: Iterable[list[Metric]]) -> bytes:
    merged: dict[str, Metric] = {}
    for family in chain.from_iterable(replicas):
        if (first := merged.setdefault(family.name, family)) is not family:
            first.samples += family.samples
    return generate_latest(SimpleNamespace(collect=merged.values))
