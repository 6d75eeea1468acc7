"""CPU time and peak memory of all that follows training, on synthetic logits with many labels.

python benchmarks/many_labels.py LABELS [--rows 3000] [--task multi-label] [--combiner auto]
"""

import argparse
import resource

import numpy as np
from combine_speed import METRIC, SEED, timed

from emoray.data.dataset import Dataset, Split
from emoray.ensemble.cascade.fitting import CascadeFitter
from emoray.ensemble.fitting import cross_validate
from emoray.ensemble.held_out import HeldOut
from emoray.ensemble.selection import choose
from emoray.evaluation.records import MemberRecord
from emoray.evaluation.report.build import build_report
from emoray.evaluation.report.rendering import render_card, render_page
from emoray.tasks import TASKS, Floats, Task
from emoray.trust.confidence import Confidence

NAMES, COSTS = ["small", "medium", "large"], [1.0, 8.0, 20.0]


def synthetic(task: Task, name: str, rows: int, labels: int) -> tuple[Split, Floats]:
    """Labels follow Zipf's law, and members share most of their errors."""
    random = np.random.default_rng([SEED, *name.encode()])
    shares = 1 / np.arange(10, 10 + labels)
    targets = np.zeros((rows, labels), dtype=bool)
    for _ in range(2 if task.independent_labels else 1):
        targets[np.arange(rows), random.choice(labels, rows, p=shares / shares.sum())] = True
    noise = random.standard_normal((1 + len(NAMES), rows, labels), dtype=np.float32)
    logits = 10 * targets.astype(np.float32) - 10 + 2 * noise[0] + 0.7 * noise[1:]
    return Split([f"{name} {row}" for row in range(rows)], targets), logits


def record(name: str, cost: float) -> MemberRecord:
    counts = dict.fromkeys(["parameters", "trained_parameters", "train_seconds", "steps"], 1)
    unknown = {"base_model": None, "revision": None, "curve": []}
    return MemberRecord(
        name=name, kind="encoder", device="cpu", texts_per_second=1000 / cost, **counts, **unknown
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("labels", type=int)
    parser.add_argument("--rows", type=int, default=3000, help="In each split.")
    parser.add_argument("--task", choices=TASKS, default="multi-label")
    parser.add_argument("--combiner", default="auto")
    options = parser.parse_args()
    task, size = TASKS[options.task], (options.rows, options.labels)
    validation, logits = synthetic(task, "validation", *size)
    test, test_logits = synthetic(task, "test", *size)
    labels = [f"label {number}" for number in range(options.labels)]
    dataset = Dataset(task, labels, synthetic(task, "train", *size)[0], validation, test)
    held_out = HeldOut(task, NAMES, logits, validation.targets, COSTS)

    print(f"{task.name}, {options.labels} labels, {options.rows} rows")
    with timed("choose the combiner"):
        choice = choose(held_out, options.combiner, METRIC, SEED)
    with timed("fit the cascade"):
        chosen = choice.ensemble
        trial = cross_validate(held_out, chosen.combiner_name, chosen.members, METRIC, SEED)
        cascade = CascadeFitter(chosen, trial, 1, SEED).fit(held_out)
    with timed("build the report"):
        members = list(map(record, NAMES, COSTS, strict=True))
        confidence = Confidence.fit(chosen, trial.scores_like(chosen), held_out.targets)
        options = {"metric": METRIC, "seed": SEED, "cascade": cascade, "confidence": confidence}
        report = build_report(dataset, held_out, test_logits, members, choice, **options)
    with timed("render it"):
        pages = render_page(report), report.model_dump_json(), render_card(report)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    print(f"  {peak / 1024:,.0f} MB at the peak, {sum(map(len, pages)) / 1e6:.1f} MB of report")
    print(f"  {report.reason}")


if __name__ == "__main__":
    main()
