"""AutoGluon and emoray on one backbone: the whole command's time, and the test scores.

    python benchmarks/autogluon_peer.py DAIR --python PEER_ENV/bin/python

Install `autogluon.multimodal==1.6.3` in that environment, download the backbone, and run this with
no network but loopback. AutoGluon has its defaults and a time limit. emoray has the `quick` recipe
with the whole backbone as its one member and no student, and two shorter forms of it.
"""

import argparse
import csv
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from quality import run_watched
from sklearn.metrics import f1_score
from subset import write_subset
from tables import print_table

BACKBONE = "sentence-transformers/all-MiniLM-L6-v2"
RECIPES = {
    "emoray, 1 epoch of 4 layers": {"epochs": 1, "layers": 4},
    "emoray, 1 epoch": {"epochs": 1},
    "emoray": {},
}
AVERAGES = "weighted", "macro"

Outcome = tuple[float, list[float]]
"""The seconds, and the F1 under each of the averages."""


def labels_in(file: Path) -> list[str]:
    with file.open(newline="", encoding="utf-8") as rows:
        return [row["label"] for row in csv.DictReader(rows)]


def run_emoray(data: list[str], folder: Path, training: dict[str, int]) -> Outcome:
    folder.mkdir()
    (config := folder / "config.yaml").write_text(json.dumps({"training": training}))
    recipe = "--preset=quick", f"--config={config}", f"--member={BACKBONE}", "--no-student"
    seconds, _ = run_watched(["train", *data, *recipe, f"--out={folder / 'run'}"])
    scores = json.loads((folder / "run/report.json").read_bytes())["chosen"]["scores"]
    return seconds, [scores[f"{average}-f1"]["value"] for average in AVERAGES]


def run_autogluon(python: str, folder: Path, limit: str) -> Outcome:
    started, script = time.perf_counter(), Path(__file__).with_name("autogluon_fit.py")
    subprocess.run([python, script, folder, BACKBONE, limit], check=True, stdout=sys.stderr)
    seconds = time.perf_counter() - started
    truth, predicted = labels_in(folder / "test.csv"), labels_in(folder / "predicted.csv")
    return seconds, [f1_score(truth, predicted, average=average) for average in AVERAGES]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--python", required=True)
    parser.add_argument("--seconds", default="700", help="AutoGluon's time limit")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        data = write_subset(arguments.data, folder, rows=sys.maxsize)
        ours = {name: run_emoray(data, folder / name, each) for name, each in RECIPES.items()}
        theirs = run_autogluon(arguments.python, folder, arguments.seconds)
    rows = [
        [name, f"{seconds:.0f}", f"{seconds / theirs[0]:.0%}", *(f"{100 * f:.1f}" for f in f1)]
        for name, (seconds, f1) in {"AutoGluon": theirs, **ours}.items()
    ]
    print_table(["Tool", "Seconds", "Of AutoGluon's", "Weighted F1", "Macro F1"], rows)


if __name__ == "__main__":
    main()
