"""A few hundred labelled rows and no options: emoray beside what a user would try first.

DATA holds dair-emotion/, banking77/, e-c/, bbc/, brighter/ and 10kgnad/, as few_label_tasks.py
reads them. The peers need `pip install setfit`. Results add up in --out, so a run can be repeated
with more draws or methods, and the tables show all that is there.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from few_label_peers import PEERS
from few_label_tasks import TASKS, flags, label_names
from tables import print_table

import emoray
from emoray.ensemble.combiners import PLAIN
from emoray.ensemble.fitting import fit
from emoray.evaluation.metrics import scores
from emoray.hub import keep_hub_quiet
from emoray.pipelines.combine import stored_assembly
from emoray.runs.folder import RunFolder

OPTIONS = {"emoray": [], "quick": ["--preset", "quick"], "earlier": []}


def run_emoray(method, train, test, out, earlier):
    """Time the whole command. It never sees the test rows."""
    train.to_csv(out / "train.csv", index=False)
    command = [sys.executable, "-m", "emoray", "train", out / "train.csv", "--out", out / "run"]
    environment = os.environ | ({"PYTHONPATH": str(earlier)} if method == "earlier" else {})
    started = time.perf_counter()
    subprocess.run([*command, *OPTIONS[method]], check=True, env=environment, stdout=sys.stderr)
    result = {"seconds": time.perf_counter() - started}

    model, texts = emoray.load(out / "run"), test["text"].tolist()
    targets, report = flags(test, model.labels), json.loads((out / "run/report.json").read_bytes())
    answers = [each["labels"] for each in model.classify(texts)]
    decisions = np.array([[label in own for label in model.labels] for own in answers])
    result["score"] = scores(targets, decisions)["macro-f1"]
    if method == "emoray":
        result["estimate"] = report["outlook"]["estimate"]
        alone = best_member_alone(out / "run", report["best_member"])
        probabilities = alone.probabilities(model.member(alone.members[0]).logits(texts)[None])
        result["best member"] = scores(targets, alone.decide(probabilities))["macro-f1"]
    return result


def best_member_alone(run, name):
    """With thresholds of its own, fitted as the ensemble's are."""
    held_out = stored_assembly(RunFolder(run)).held_out
    return fit(held_out, PLAIN, [name], "macro-f1", seed=0)


def run_peer(method, train, test, english):
    """Time the training alone, as for emoray."""
    names, started = label_names(train), time.perf_counter()
    given = train["text"].tolist(), flags(train, names)
    predict = PEERS[method](*given, multi_label="label" not in train, english=english)
    seconds, decisions = time.perf_counter() - started, predict(test["text"].tolist())
    return {"seconds": seconds, "score": scores(flags(test, names), decisions)["macro-f1"]}


def show(results: pd.DataFrame) -> None:
    def table(values: pd.DataFrame, title: str, digits: int) -> None:
        values.loc["mean"] = values.mean(skipna=False)
        cells = values.map(lambda value: "" if np.isnan(value) else f"{value:.{digits}f}")
        print_table([title, *cells.columns], [[name, *row] for name, row in cells.iterrows()])

    def by_method(value: str, how: str = "mean") -> pd.DataFrame:
        return results.pivot_table(value, "task", "method", how, sort=False)

    ours = results[results["method"] == "emoray"].groupby("task", sort=False)
    extras = ours[[name for name in ("best member", "estimate") if name in results]].mean()
    table(100 * by_method("score").join(extras), "Macro F1", 1)
    table(by_method("seconds"), "Seconds", 0)
    table(by_method("score", "count").astype(float), "Draws", 0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--tasks", nargs="*", choices=TASKS, default=list(TASKS))
    methods = ["emoray", "quick", *PEERS]
    parser.add_argument("--methods", nargs="*", choices=[*methods, "earlier"], default=methods)
    parser.add_argument("--earlier", type=Path, help="The src folder of an earlier release.")
    parser.add_argument("--draws", type=int, default=3)
    arguments = parser.parse_args()
    if "earlier" in arguments.methods and not arguments.earlier:
        parser.error("The method `earlier` needs --earlier.")
    keep_hub_quiet()

    for draw in range(arguments.draws):
        for name in arguments.tasks:
            train, test = TASKS[name].draw(arguments.data, draw)
            for method in arguments.methods:
                out = arguments.out / f"{name}.{draw}.{method}"
                if (out / "result.json").exists():
                    continue
                out.mkdir(parents=True, exist_ok=True)
                if method in PEERS:
                    result = run_peer(method, train, test, TASKS[name].english)
                else:
                    result = run_emoray(method, train, test, out, arguments.earlier)
                result = {"task": name, "draw": draw, "method": method, **result}
                (out / "result.json").write_text(json.dumps(result))
                print(result, file=sys.stderr, flush=True)
    files = sorted(arguments.out.glob("*/result.json"))
    show(pd.DataFrame(json.loads(file.read_bytes()) for file in files))


if __name__ == "__main__":
    main()
