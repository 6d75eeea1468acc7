"""Time choosing, reporting on and applying combiners, on synthetic logits.

python benchmarks/combine_speed.py [--members 4 12] [--labels 28] [--rows 5000]
"""

import argparse
import time
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from emoray.ensemble.combiners import COMBINERS
from emoray.ensemble.fitting import fit
from emoray.ensemble.held_out import HeldOut
from emoray.ensemble.selection import choose
from emoray.tasks import TASKS, Task

METRIC = "macro-f1"
SEED = 0


def synthetic(task: Task, members: int, rows: int, labels: int) -> HeldOut:
    """Members of falling quality that share most of their errors, on ever rarer labels."""
    random = np.random.default_rng(SEED)
    truth = 3 * random.normal(size=(rows, labels)) - np.linspace(3.5, 9, labels)
    targets = task.decide(task.activate(truth + random.logistic(size=truth.shape)))
    noise = np.linspace(1, 2, members)[:, None, None] * random.normal(size=(members, rows, labels))
    names = [f"member-{number}" for number in range(members)]
    return HeldOut(task, names, truth + noise, targets, [1.0] * members)


@contextmanager
def timed(what: str) -> Iterator[None]:
    wall, processor = time.perf_counter(), time.process_time()
    yield
    wall, processor = time.perf_counter() - wall, time.process_time() - processor
    print(f"  {what:<44}{wall:8.2f} s, {processor:6.2f} s of CPU", flush=True)


def time_fitting(held_out: HeldOut) -> None:
    with timed("choose with auto"):
        choice = choose(held_out, "auto", METRIC, SEED)
    used = choice.ensemble.members
    with timed("the report's further fits"):
        for combiner in COMBINERS:
            fit(held_out, combiner, None, METRIC, SEED)
        for dropped in used:
            if rest := [name for name in used if name != dropped]:
                fit(held_out, choice.ensemble.combiner_name, rest, METRIC, SEED)
    print(f"  {choice.reason}")


def time_applying(held_out: HeldOut) -> None:
    many = held_out.logits[:, np.arange(100_000) % len(held_out.targets)]
    for combiner in ("credibility", "dynamic-jury", "linear-stacking", "stacking"):
        ensemble = fit(held_out, combiner, None, METRIC, SEED)
        with timed(f"{combiner}, 1,000 texts one by one"):
            for text in range(1000):
                ensemble.decide(ensemble.probabilities(many[:, text : text + 1]))
        with timed(f"{combiner}, 100,000 texts at once"):
            ensemble.decide(ensemble.probabilities(many))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--members", type=int, nargs="+", default=[4, 12])
    parser.add_argument("--labels", type=int, default=28)
    parser.add_argument("--rows", type=int, default=5000)
    parser.add_argument("--task", choices=TASKS, default="multi-label")
    options = parser.parse_args()
    for members in options.members:
        print(f"{options.task}, {members} members, {options.labels} labels, {options.rows} rows")
        held_out = synthetic(TASKS[options.task], members, options.rows, options.labels)
        time_fitting(held_out)
        time_applying(held_out)


if __name__ == "__main__":
    main()
