"""Seconds for one text, many texts and long texts, from Python and from the command line.

    python benchmarks/scoring_time.py DIR DATA

Each figure is a whole new process, start-up included. Long texts are test texts joined end to end;
their mixed labels send most of them through the whole cascade.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
import timeit
from collections.abc import Iterator
from functools import partial
from itertools import cycle, islice
from pathlib import Path

from many_texts import distinct, texts_of, write_csv
from tokenizers import Tokenizer

import emoray

LONG_TOKENS = 400
RUNS_OF_ONE_TEXT = 3
WARM_TEXTS = 200
FROM_PYTHON = """
import csv, sys, emoray
with open(sys.argv[2], newline="", encoding="utf-8") as file:
    emoray.load(sys.argv[1]).predict([row["text"] for row in csv.DictReader(file)])
"""


def long_texts(texts: list[str], model: emoray.Model) -> Iterator[str]:
    tokenizer = Tokenizer.from_file(str(min(model.folder.rglob("tokenizer.json"))))
    tokenizer.no_padding()
    tokenizer.no_truncation()
    remaining, joined = cycle(texts), ""
    while True:
        joined += f"{next(remaining)} "
        offsets = tokenizer.encode(joined, add_special_tokens=False).offsets
        if len(offsets) >= LONG_TOKENS:
            yield joined[: offsets[LONG_TOKENS - 1][1]]
            joined = ""


def seconds(arguments: list[str], runs: int) -> float:
    run = partial(subprocess.run, [sys.executable, *arguments], check=True, capture_output=True)
    return statistics.median(timeit.repeat(run, number=1, repeat=runs))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", metavar="DIR")
    parser.add_argument("data", metavar="DATA")
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--long-rows", type=int, default=100)
    given = parser.parse_args()

    model, texts = emoray.load(given.model), texts_of(given.data)
    long = islice(long_texts(texts, model), given.long_rows)
    cases = {
        "one text": texts[:1],
        f"{given.rows:,} distinct texts": list(distinct(texts, given.rows)),
        f"{given.long_rows:,} texts of {LONG_TOKENS} tokens": list(long),
    }
    print(f"{'seconds':28}{'Python':>10}{'command':>10}")
    with tempfile.TemporaryDirectory() as scratch:
        for name, case in cases.items():
            file = write_csv(Path(scratch) / "in.csv", case)
            files = ["--input", file, "--output", f"{scratch}/out.csv"]
            what, runs = (case, RUNS_OF_ONE_TEXT) if len(case) == 1 else (files, 1)
            python = seconds(["-c", FROM_PYTHON, given.model, file], runs)
            command = seconds(["-m", "emoray", "predict", given.model, *what], runs)
            print(f"{name:28}{python:10.2f}{command:10.2f}", flush=True)

    for name in model.member_names:
        model.member(name).logits(texts[:1])
    waits = [
        1000 * timeit.timeit(partial(model.predict, [t]), number=1) for t in texts[:WARM_TEXTS]
    ]
    median, slow = statistics.median(waits), statistics.quantiles(waits, n=20)[-1]
    print(f"one text, once loaded: median {median:.1f} ms, 95th percentile {slow:.1f} ms")


if __name__ == "__main__":
    main()
