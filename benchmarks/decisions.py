"""From raw texts to decisions: review, unfamiliar texts, words, audit, suggest and label names.

DATA holds what few_labels.py reads, and clinc150/. Runs in --out are kept, and used again.
"""

import argparse
import json
import re
import subprocess
import sys
import time
import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from few_label_tasks import TASKS, banking, flags
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict
from tables import print_table

import emoray
from emoray.data.options import ReadOptions
from emoray.data.unlabelled import Texts
from emoray.evaluation.metrics import scores
from emoray.member_kinds import read
from emoray.pipelines.labelling.audit import audit
from emoray.pipelines.labelling.suggest import suggest


@dataclass
class Draw:
    arguments: argparse.Namespace
    seed: int

    def task(self, name):
        return TASKS[name].draw(self.arguments.data, self.seed)

    def file(self, name, table):
        table.to_csv(file := self.arguments.out / f"{name}.{self.seed}.csv", index=False)
        return file

    def train(self, name, table, **options):
        if not (out := self.arguments.out / f"{name}.{self.seed}").joinpath("model").exists():
            options = {"members": self.arguments.member} | options
            emoray.train(self.file(name, table), out, quiet=True, **options)
        return emoray.load(out)


def decided(model, predictions):
    return np.array([[name in own["labels"] for name in model.labels] for own in predictions])


def macro_f1(model, test):
    decisions = decided(model, model.classify(test["text"]))
    return 100 * scores(flags(test, model.labels), decisions)["macro-f1"]


def review(draw):
    for name in draw.arguments.tasks:
        train, test = draw.task(name)
        model = draw.train(name, train)
        predictions = model.classify(test["text"])
        right = (decided(model, predictions) == flags(test, model.labels)).all(axis=1)
        confidence, unfamiliar = pd.DataFrame(predictions)[["confidence", "unfamiliar"]].T.values
        unfamiliar = unfamiliar.astype(bool)
        yield f"{name}: mean confidence less accuracy", 100 * (confidence.mean() - right.mean())
        yield f"{name}: taken for unfamiliar", 100 * unfamiliar.mean()
        for asked in 0.8, 0.9, 0.95:
            limit = model.builder_for(False).trust.confidence.limit(asked)
            passed = right[(confidence >= limit) & ~unfamiliar]
            yield f"{name}: answered at {asked}", 100 * len(passed) / len(right)
            yield f"{name}: right at {asked}", 100 * passed.mean() if len(passed) else np.nan


def words(draw):
    """The fall in the chosen label's score, as three words go."""
    train, test = draw.task("dair-300")
    model, random = draw.train("dair-300", train), np.random.default_rng(draw.seed)
    texts = [text for text in test["text"] if len(set(text.split())) > 7][:50]
    explained, before = model.classify(texts, explain=True), model.predict_proba(texts)
    named = [[word["word"] for word in each["words"][:3]] for each in explained]
    others = [
        random.choice(sorted(set(text.split()) - set(own)), len(own), replace=False)
        for text, own in zip(texts, named, strict=True)
    ]
    chosen = np.arange(len(texts)), before.argmax(axis=1)
    for name, removed in ("the first three words", named), ("three other words", others):
        pairs = zip(texts, removed, strict=True)
        shorter = [re.sub(rf"\b({'|'.join(own)})\b", "", text) for text, own in pairs]
        yield f"Fall without {name}", 100 * (before - model.predict_proba(shorter))[chosen].mean()


def unfamiliar(draw):
    splits = json.loads((draw.arguments.data / "clinc150/data_full.json").read_bytes())
    rows = {name: pd.DataFrame(own, columns=["text", "label"]) for name, own in splits.items()}
    train = rows["train"].sample(frac=1, random_state=draw.seed).groupby("label").head(10)
    model = draw.train("clinc", train)
    for name, test in ("in scope", rows["test"][::3]), ("out of scope", rows["oos_test"]):
        flagged = [each["unfamiliar"] for each in model.classify(test["text"])]
        yield f"CLINC, {name}: flagged", 100 * np.mean(flagged)


def wrong_labels(draw):
    pool, random = banking(draw.arguments.data)[0], np.random.default_rng(draw.seed)
    train = pool.sample(frac=1, random_state=draw.seed).groupby("label").head(20)
    train, names = train.reset_index(drop=True), sorted(set(train["label"]))
    flipped = random.choice(len(train), len(train) // 10, replace=False)
    for row in flipped:
        train.loc[row, "label"] = random.choice([n for n in names if n != train["label"][row]])
    model = draw.train("flipped", train)
    first = {row.text for row in audit(model.folder, print).suspects[: len(flipped)]}
    yield "Flipped rows in audit's first tenth", 100 * train["text"][flipped].isin(first).mean()

    # cleanlab's default ranking: the given label's probability, out of five folds.
    frozen = draw.train("frozen", train, members=f"probe:{draw.arguments.encoder}")
    features = read(frozen.member(frozen.member_names[0]), list(train["text"])).features
    features /= np.linalg.norm(features, axis=1, keepdims=True)
    regression = LogisticRegression(alpha=0.1, max_iter=1000)
    chances = cross_val_predict(regression, features, train["label"], method="predict_proba")
    lowest = chances[flags(train, names)].argsort()[: len(flipped)]
    yield "The same by self-confidence on a frozen encoder", 100 * np.isin(flipped, lowest).mean()


def suggested(draw):
    (first, test), pool = draw.task("banking-385"), banking(draw.arguments.data)[0]
    pool = pool[~pool["text"].isin(first["text"])].drop_duplicates("text")
    texts, labelled = Texts(draw.file("pool", pool[["text"]]), ReadOptions()), first
    for round_ in range(4):
        model = draw.train(f"suggested-{round_}", labelled)
        picked = suggest(model, texts, 100, print, lambda rows: None)["text"].to_pylist()
        labelled = pd.concat([labelled, pool[pool["text"].isin(picked)]])
    at_random = pd.concat([first, pool.sample(len(labelled) - len(first), random_state=draw.seed)])
    yield "Macro F1 after 400 suggested rows", macro_f1(draw.train("suggested-4", labelled), test)
    yield "After 400 random rows", macro_f1(draw.train("random", at_random), test)


def label_names(draw):
    pool, test = banking(draw.arguments.data)[0], draw.task("banking-385")[1]
    (names := draw.arguments.out / "names.txt").write_text("\n".join(sorted(set(pool["label"]))))
    texts = pool[["text"]].sample(2_000, random_state=draw.seed)
    model = draw.train("names", texts, label_names=names)
    yield "BANKING77 from label names: macro F1", macro_f1(model, test)


def speed(draw):
    """Take these on an idle machine."""
    train, test = draw.task("banking-385")
    model, seconds = draw.train("banking-385", train), {"predict": [], "classify": []}
    for name in [*seconds] * 5:
        started = time.perf_counter()
        getattr(model, name)(test["text"])
        seconds[name].append(time.perf_counter() - started)
    cost = min(seconds["classify"]) / min(seconds["predict"]) - 1
    yield "classify over predict, in percent", 100 * cost

    pool = banking(draw.arguments.data)[0]["text"]
    texts = [f"{pool[row % len(pool)]} {row}" for row in range(draw.arguments.texts)]
    file = draw.file("many", pd.DataFrame({"text": texts}))
    for command in ["predict", model.folder, "--input", file], ["suggest", model.folder, file]:
        started = time.perf_counter()
        subprocess.run([sys.executable, "-m", "emoray", *command], check=True, capture_output=True)
        yield f"Seconds to {command[0]}, of {len(texts):,} texts", time.perf_counter() - started


PARTS = {
    part.__name__: part
    for part in (review, words, unfamiliar, wrong_labels, suggested, label_names, speed)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--parts", nargs="*", choices=PARTS, default=list(PARTS))
    parser.add_argument("--tasks", nargs="*", choices=TASKS, default=list(TASKS))
    parser.add_argument("--member", action="append", help="In place of the default run's.")
    parser.add_argument("--encoder", default="sentence-transformers/all-MiniLM-L6-v2")
    parser.add_argument("--texts", type=int, default=100_000)
    parser.add_argument("--draws", type=int, default=3)
    arguments = parser.parse_args()
    arguments.out.mkdir(parents=True, exist_ok=True)
    warnings.simplefilter("ignore")

    results = {}
    for part in arguments.parts:
        for seed in range(arguments.draws):
            for name, value in PARTS[part](Draw(arguments, seed)):
                results.setdefault(name, []).append(value)
                print(name, seed, f"{value:.1f}", file=sys.stderr, flush=True)
    rows = [
        [name, f"{np.nanmean(values):.1f}", ", ".join(f"{value:.1f}" for value in values)]
        for name, values in results.items()
    ]
    print_table(["", "Mean", "Each draw"], rows)


if __name__ == "__main__":
    main()
