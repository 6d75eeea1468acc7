"""Whether a search pays: beside a full grid, no search, and `Trainer.hyperparameter_search`.

DATA holds dair-emotion/, e-c/ and goemotions/. The one member is MiniLM-L6 under the default
preset. Each result is kept in --out, so a run can be repeated with more tasks or methods.
"""

import argparse
import json
import multiprocessing
import os
import tempfile
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path

import pandas as pd
import torch
from few_label_tasks import Task, dair, e_c
from quality import run_watched
from tables import print_table

from emoray.config.tuning import TuningSettings
from emoray.ensemble.combiners import PLAIN
from emoray.ensemble.fitting import fit
from emoray.ensemble.held_out import HeldOut
from emoray.evaluation.metrics import scores
from emoray.networks.neural import pick_device
from emoray.pipelines.request import check_request
from emoray.pipelines.tuning.values import strengths, with_values
from emoray.runs.jobs import plan_jobs
from emoray.training.execute import execute
from emoray.training.result import Result
from emoray.training.trial_scores import trial_score
from emoray.training.worker import Worker

MODEL, POOR_RATE = "sentence-transformers/all-MiniLM-L6-v2", 2e-5
RATES = 2e-5, 5e-5, 1e-4, 2e-4, 4e-4, 8e-4
WEIGHTINGS = TuningSettings(powers=(0.25, 0.5, 1), betas=(0.999,), gammas=(2,))
METHODS = "poor rate", "grid", "search from it", "default", "search from that", "Trainer"


def unbalanced(data: Path) -> list[pd.DataFrame]:
    """GoEmotions' texts with just one label, of seven. The commonest is 60 times the rarest."""
    kept = ["neutral", "admiration", "gratitude", "anger", "fear", "remorse", "embarrassment"]
    names = dict(enumerate((data / "goemotions" / "emotions.txt").read_text().split()))
    ids = {str(number): name for number, name in names.items() if name in kept}
    files = (data / "goemotions" / f"{name}.tsv" for name in ("train", "test"))
    tables = (pd.read_csv(file, sep="\t", names=["text", "label", "id"]) for file in files)
    return [t[["text"]].assign(label=t["label"].map(ids)).dropna() for t in tables]


TASKS = {"dair": dair, "e-c": e_c, "unbalanced": unbalanced}


def grid_point(job, values) -> dict:
    torch.set_num_threads(1)
    job = with_values(replace(job, ranked_by="macro-f1"), values)
    with tempfile.TemporaryDirectory() as folder:
        execute(job, Path(folder), Worker(device=pick_device(None).type))
        result = Result.load(Path(folder))
    logits, targets = result.logits, job.held_out.targets
    held_out = HeldOut(job.task, ["only"], logits["validation"][None], targets, [1.0])
    alone = fit(held_out, PLAIN, None, "macro-f1", seed=0)
    return {
        "values": values,
        "held out": trial_score(job, logits["validation"], targets),
        "decisions": alone.decide(alone.probabilities(logits["test"][None])),
        "steps": result.record.steps,
    }


def grid(train: Path, test: Path, config: Path, out: Path) -> dict:
    request = check_request(train, out / "run", {"test": test, "config": config})
    [job] = plan_jobs(request.dataset, request.config)
    forms = [form for name in WEIGHTINGS.weightings for form in strengths(job, WEIGHTINGS, name)]
    values = [{"learning_rate": rate, **form} for rate in RATES for form in forms]
    with ProcessPoolExecutor(os.process_cpu_count(), multiprocessing.get_context("spawn")) as pool:
        points = list(pool.map(grid_point, [job] * len(values), values))
    for point in points:
        point["score"] = scores(request.dataset.test.targets, point.pop("decisions"))["macro-f1"]
    winner, steps = max(points, key=lambda p: p["held out"]), sum(p["steps"] for p in points)
    luckiest = max(point["score"] for point in points)
    return {"score": winner["score"], "luckiest": luckiest, "steps": steps, "points": points}


def run_emoray(command: str, train: Path, test: Path, config: Path, out: Path, *more: str) -> dict:
    files = train, "--test", test, "--config", config, "--out", out / "run"
    seconds, _ = run_watched([command, *map(str, files), *more])
    report = json.loads((out / "run" / "report.json").read_bytes())
    steps = sum(each["steps"] for each in report["trials"] or report["members"])
    score = report["chosen"]["scores"]["macro-f1"]["value"]
    return {"score": score, "steps": steps, "seconds": seconds, "trials": report["trials"]}


def run(method: str, train: Path, test: Path, out: Path, given: argparse.Namespace) -> dict:
    member = {"model": MODEL, "layers": given.layers, "epochs": given.epochs}
    if method not in ("default", "search from that"):
        member["learning_rate"] = POOR_RATE
    (config := out / "config.yaml").write_text(json.dumps({"members": [member]}))
    if method == "grid":
        return grid(train, test, config, out)
    if method == "Trainer":
        from tuning_peer import search_with_trainer

        peer = search_with_trainer(MODEL, train, test, given.layers, given.epochs)
        # A third of its time, which leaves room for starting and for the report.
        ours = run_emoray("tune", train, test, config, out, "--minutes", str(peer["seconds"] / 180))
        return peer | {"emoray": ours}
    return run_emoray("tune" if "search" in method else "train", train, test, config, out)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--tasks", nargs="*", choices=TASKS, default=list(TASKS))
    parser.add_argument("--methods", nargs="*", choices=METHODS, default=METHODS)
    parser.add_argument("--rows", type=int, default=1500)
    parser.add_argument("--layers", type=int, default=6)
    parser.add_argument("--epochs", type=int, default=3)
    given, rows = parser.parse_args(), []
    for task in given.tasks:
        (given.out / task).mkdir(parents=True, exist_ok=True)
        train, test = (given.out / task / name for name in ("train.csv", "test.csv"))
        Task(TASKS[task], given.rows).draw(given.data, 0)[0].to_csv(train, index=False)
        TASKS[task](given.data)[1].to_csv(test, index=False)
        for method in given.methods:
            (out := given.out / task / method).mkdir(exist_ok=True)
            if method == "Trainer" and task != "dair":
                continue
            if not (file := out / "result.json").exists():
                file.write_text(json.dumps(run(method, train, test, out, given)))
            found = json.loads(file.read_bytes())
            results = {method: found}
            if "luckiest" in found:
                results["its luckiest point"] = {"score": found["luckiest"]}
            if "emoray" in found:
                results["search with a time limit"] = found["emoray"]
            for name, each in results.items():
                cost = (f"{each[key]:,.0f}" if key in each else "" for key in ("steps", "seconds"))
                rows.append([f"{task}, {name}", f"{100 * each['score']:.1f}", *cost])
    print_table(["", "Test macro F1", "Steps", "Seconds"], rows)


if __name__ == "__main__":
    main()
