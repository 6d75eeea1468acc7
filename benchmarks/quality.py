"""Time a whole `emoray train` command, watch its memory, and print its test scores.

    python benchmarks/quality.py DATA --out runs/dair-quick --preset quick

Every argument goes to `emoray train`. Give an empty --out, or finished members are reused.
"""

import json
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
from tables import with_interval


def tree_memory(root: psutil.Process) -> int:
    """Bytes held by a process and all under it, with shared pages counted once."""
    total = 0
    with suppress(psutil.Error):
        for process in [root, *root.children(recursive=True)]:
            with suppress(psutil.Error):
                total += process.memory_full_info().pss
    return total


def run_watched(arguments: list[str]) -> tuple[float, int]:
    """Run an emoray command, and give its seconds and its peak memory in bytes."""
    started, peak = time.perf_counter(), 0
    command = psutil.Popen([sys.executable, "-m", "emoray", *arguments])
    while command.poll() is None:
        peak = max(peak, tree_memory(command))
        with suppress(psutil.TimeoutExpired):
            command.wait(3)
    if command.returncode:
        raise subprocess.CalledProcessError(command.returncode, arguments)
    return time.perf_counter() - started, peak


def main(arguments: list[str]) -> None:
    seconds, peak = run_watched(["train", *arguments])
    report = json.loads(
        (Path(arguments[arguments.index("--out") + 1]) / "report.json").read_bytes()
    )
    print(f"\n{seconds / 60:.1f} minutes, {peak / 1e9:.1f} GB at the peak")
    for metric, score in report["chosen"]["scores"].items():
        print(f"{metric:12} {with_interval(score)}")
    print(f"calibration error {report['calibration_error']:.3f}")


if __name__ == "__main__":
    main(sys.argv[1:])
