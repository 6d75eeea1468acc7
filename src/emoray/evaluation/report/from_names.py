"""The report of a model that was built from label names, and so has had no score measured."""

import numpy as np

from emoray.data.dataset import Dataset
from emoray.data.wording import counted, quoted
from emoray.ensemble.ensemble import Ensemble
from emoray.evaluation.metrics import Metric
from emoray.evaluation.records import Record
from emoray.evaluation.report.build import BaseReport
from emoray.evaluation.report.sections.data import summarise_data
from emoray.evaluation.report.verdict import with_interval
from emoray.evaluation.scoring import Evaluation, evaluate
from emoray.evaluation.wording import excerpt
from emoray.tasks import Floats

_EXAMPLES = 2


class Guesses(Record):
    label: str
    share: float
    """Of the texts that it was built on."""
    examples: list[str]


class NamesReport(BaseReport):
    guesses: list[Guesses]
    test: Evaluation | None
    """Only if the user gave labelled test texts."""


def build_names_report(
    dataset: Dataset, ensemble: Ensemble, own: Floats, on_test: Floats, metric: Metric, seed: int
) -> NamesReport:
    """`own` and `on_test` are the probabilities of the training texts and of any test texts."""
    texts, decisions, test = dataset.train.texts, ensemble.decide(own), None
    guesses = [
        Guesses(
            label=label,
            share=given.mean(),
            examples=[excerpt(texts[row]) for row in np.argsort(-scores)[:_EXAMPLES] if given[row]],
        )
        for label, scores, given in zip(dataset.labels, own.T, decisions.T, strict=True)
    ]
    measured = "No text had a label, so no score could be measured."
    if len(dataset.test):
        answers = dataset.test.targets, on_test, ensemble.decide(on_test)
        test = evaluate(dataset.task, dataset.labels, *answers, seed)
        score = with_interval(test.scores[metric], metric)
        measured = f"It scores {score} on {counted(test.rows, 'test text')}."
    unused = [each.label for each in guesses if not each.share]
    paragraphs = [
        f"It was built from {counted(len(dataset.labels), 'label name')} and "
        f"{counted(len(texts), 'text')}. {measured} Its confidence ranks its answers, but is not "
        "yet the chance that they are right.",
        f"No text got {quoted(unused)}. A description may help." if unused else "",
        "Next, have `emoray suggest` pick texts to label, and train on those with the same "
        "--label-names.",
    ]
    return NamesReport(
        headline="A first model, from label names alone",
        verdict="\n\n".join(filter(None, paragraphs)),
        task=dataset.task.name,
        labels=dataset.labels,
        metric=metric,
        split="test" if test else "none",
        rows=len(dataset.test),
        baselines=[],
        trials=[],
        data=summarise_data(dataset),
        guesses=sorted(guesses, key=lambda each: -each.share),
        test=test,
    )
