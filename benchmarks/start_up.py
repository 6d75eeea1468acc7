"""Fixed costs: `emoray --help`, and runs that have next to nothing to train. Each is a median.

With --earlier, the src folder of an earlier release is timed beside this one.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd
from scaling import save_tiny_model
from tables import print_table

SAMPLE = Path(__file__).parents[1] / "examples" / "messages.csv"


def seconds(arguments: list, source: Path | None, repeats: int) -> float:
    times, environment = [], os.environ | ({"PYTHONPATH": str(source)} if source else {})
    for _ in range(repeats):
        with tempfile.TemporaryDirectory() as folder:
            command, started = [sys.executable, "-m", "emoray", *arguments], time.perf_counter()
            subprocess.run(command, check=True, capture_output=True, env=environment, cwd=folder)
            times.append(time.perf_counter() - started)
    return statistics.median(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--earlier", type=Path)
    parser.add_argument("--repeats", type=int, default=3)
    given = parser.parse_args()
    sources = [None, given.earlier.resolve()] if given.earlier else [None]
    with tempfile.TemporaryDirectory() as tiny:
        save_tiny_model(pd.read_csv(SAMPLE)["text"].tolist(), Path(tiny))
        train = ["train", SAMPLE.resolve(), "--out=run", "--preset=balanced", "--no-student"]
        commands = {
            "--help": ["--help"],
            "The linear member": [*train, "--member=linear"],
            "One tiny encoder": [*train, "--epochs=1", f"--member={tiny}"],
            "Three tiny encoders": [*train, "--epochs=1", *[f"--member={tiny}"] * 3],
        }
        rows = [
            [name, *(f"{seconds(command, source, given.repeats):.2f}" for source in sources)]
            for name, command in commands.items()
        ]
    print_table(["Seconds", "Now", "Earlier"][: len(sources) + 1], rows)


if __name__ == "__main__":
    main()
