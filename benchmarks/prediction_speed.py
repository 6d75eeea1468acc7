"""Texts a second on a test split, on the CPU: emoray beside its own fp32 and other runtimes.

    python benchmarks/prediction_speed.py DIR DATA [--peers CACHE]

With --peers, every member must be a BERT or DistilBERT, as in abc.yaml. Loading is left out, and
tokenising is counted. OpenVINO calls home, so run this with no network.
"""

import argparse
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import torch
from tables import print_table

import emoray
from emoray.data.labelled.held_out import load_labelled
from emoray.evaluation import metrics
from emoray.model.manifest import MEMBERS_FOLDER

MOST_RUNS = 7
SECONDS_OF_RUNS = 4
WARM_UP_TEXTS = 128

type Score = Callable[[list[str]], np.ndarray]


@dataclass(frozen=True)
class Timed:
    seconds: float
    values: np.ndarray


def timed(score: Score, texts: list[str]) -> Timed:
    """The median of as many runs as fit in a few seconds."""
    score(texts[:WARM_UP_TEXTS])
    runs: list[float] = []
    while len(runs) < MOST_RUNS and sum(runs) < SECONDS_OF_RUNS:
        started = time.perf_counter()
        values = score(texts)
        runs.append(time.perf_counter() - started)
    return Timed(statistics.median(runs), values)


def through_pipeline(folder: Path, labels: list[str]) -> Score:
    from transformers import pipeline

    classify = pipeline("text-classification", str(folder), device="cpu", batch_size=32)

    def logits(texts: list[str]) -> np.ndarray:
        answers = classify(texts, truncation=True, top_k=None, function_to_apply="none")
        named = [{each["label"]: each["score"] for each in answer} for answer in answers]
        return np.array([[row[label] for label in labels] for row in named], np.float32)

    return logits


def time_peer(name: str, model: emoray.Model, cache: Path, texts: list[str]) -> Timed:
    """Members one after another, with emoray's combiner thrown in free."""
    from runtime_peers import tuned

    def member(own: str) -> Timed:
        folder, key = model.folder / MEMBERS_FOLDER / own, model.manifest.member(own).key
        if name == "pipeline":
            return timed(through_pipeline(folder, model.labels), texts)
        return timed(tuned(name, folder, cache / key, texts), texts)

    members = list(map(member, model.ensemble.members))
    logits = np.stack([each.values for each in members])
    return Timed(sum(each.seconds for each in members), model.ensemble.probabilities(logits))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", metavar="DIR")
    parser.add_argument("data", metavar="DATA")
    parser.add_argument("--peers", metavar="CACHE", type=Path, help="Keeps converted members.")
    parser.add_argument("--pipeline", action="store_true", help="With --peers, that one too.")
    parser.add_argument("--rows", type=int, help="Take only the first rows, for a quick try.")
    given = parser.parse_args()

    model, exact = (emoray.load(given.model, "cpu", precision=p) for p in ("auto", "fp32"))
    split, _ = load_labelled(
        given.data, labels=model.labels, task=model.task, conventions=model.manifest.conventions
    )
    texts, targets = list(split.texts[: given.rows]), split.targets[: given.rows]
    precisions = {name: model.precision_of(name) for name in model.member_names}
    print(f"{len(texts):,} texts, {torch.get_num_threads()} threads, {precisions}")

    results = {}
    for full in (False, True) if model.cascade.stages else (True,):
        for own, suffix in (model, ""), (exact, ", fp32"):
            for name in own.member_names:
                own.member(name)
            score = partial(own.predict_proba, full=full)
            results["emoray" + " --full" * full + suffix] = timed(score, texts)
    if given.peers:
        from runtime_peers import RUNTIMES

        for name in [*RUNTIMES, *["pipeline"] * given.pipeline]:
            results[name] = time_peer(name, model, given.peers, texts)

    decide, reference = model.ensemble.decide, results["emoray --full, fp32"].values
    ours = [results.get("emoray", results["emoray --full"]), results["emoray --full"]]
    rows = [
        [
            name,
            f"{len(texts) / result.seconds:.0f}",
            f"{100 * metrics.scores(targets, decide(result.values))['macro-f1']:.1f}",
            f"{(decide(result.values) == decide(reference)).all(axis=1).mean():.2%}",
            f"{np.abs(result.values - reference).max():.3f}",
            *(f"{result.seconds / own.seconds:.2f}x" for own in ours),
        ]
        for name, result in results.items()
    ]
    header = "Texts/s", "Macro F1", "Same labels", "Largest change", "emoray is", "With --full"
    print_table(["Method", *header], rows)


if __name__ == "__main__":
    main()
