"""What the papers' benchmarks share: a run that resumes, and tables of its test scores."""

import json
import subprocess
import sys
from pathlib import Path

from tables import print_table, with_interval

from emoray.evaluation.wording import METRIC_NAMES

MULTI_LABEL_METRICS = ["macro-f1", "weighted-f1", "micro-f1", "jaccard"]


def train(out: Path, *arguments: object) -> dict:
    """Give the report. Finished members are kept, and there is no cascade, as in the papers."""
    options = *arguments, "--out", out, "--overwrite", "--max-loss", 0
    command = [sys.executable, "-m", "emoray", "train", *map(str, options)]
    subprocess.run(command, check=True, stdout=sys.stderr)
    return json.loads((out / "report.json").read_bytes())


def print_scores(entries: dict[str, dict], metrics: list[str]) -> None:
    rows = [
        [name, *(with_interval(entry["scores"][metric]) for metric in metrics)]
        for name, entry in entries.items()
    ]
    print_table(["Model", *map(METRIC_NAMES.get, metrics)], rows)


def ranking(report: dict) -> dict[str, dict]:
    """Members first, and then combiners."""
    entries = sorted(report["ranking"], key=lambda entry: entry["kind"] != "member")
    return {entry["name"]: entry for entry in entries}
