"""A 12-trial search on 4,000 training rows: the steps that ASHA saves, and what the winner gains.

    python benchmarks/tuning.py DATA --out runs/search

The search has its default settings. The member has the `quick` recipe, and is cut to 3 layers.
"""

import argparse
import json
from pathlib import Path

from quality import run_watched
from subset import write_subset


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="Single-label data, such as DAIR emotion.")
    parser.add_argument("--out", type=Path, required=True, help="A new folder.")
    parser.add_argument("--model", default="sentence-transformers/all-MiniLM-L6-v2")
    parser.add_argument("--layers", type=int, default=3)
    parser.add_argument("--rows", type=int, default=4000)
    parser.add_argument("--trials", type=int, default=12)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    if options.out.exists():
        parser.error("--out exists, and a search that resumed could not be timed.")

    data = write_subset(options.data, options.out / "data", options.rows)
    config, run = options.out / "config.yaml", options.out / "run"
    settings = {
        "preset": "quick",
        "seed": options.seed,
        "members": [{"model": options.model, "layers": options.layers}],
        "tuning": {"trials": options.trials},
    }
    config.write_text(json.dumps(settings))
    seconds, peak = run_watched(["tune", *data, "--config", str(config), "--out", str(run)])

    trials = json.loads((run / "report.json").read_bytes())["trials"]
    print(f"\n{'trial':>5} {'rate':>8} {'steps':>6} {'macro F1':>9}  weighting")
    for trial in trials:
        rate, *weighting = trial["values"].values()
        score = "failed" if trial["score"] is None else f"{100 * trial['score']:.1f}"
        row = f"{trial['number']:5} {rate:8.1e} {trial['steps']:6} {score:>9} "
        print(row, *weighting, "(winner)" * trial["winner"])
    steps, full = (sum(trial[key] for trial in trials) for key in ("steps", "full_steps"))
    preset, winner = trials[0], next(trial for trial in trials if trial["winner"])
    print(f"\n{steps} of {full} steps: {steps / full:.1%} of running every trial to its end")
    print(
        f"validation macro F1: preset {100 * preset['score']:.1f}, "
        f"winner {100 * winner['score']:.1f}"
    )
    print(f"{seconds / 60:.1f} minutes, {peak / 1e9:.1f} GB at the peak")


if __name__ == "__main__":
    main()
