"""A small language model, zero-shot and with LoRA under DeepSpeed, beside the `quick` ensemble.

    python benchmarks/baselines.py DATA --out runs/dair-baselines

All get the same training rows, the same validation sample and the whole test split. The ensemble
has no student, so its speed is that of all its members. Give an empty --out, or finished jobs are
reused.
"""

import argparse
import json
from pathlib import Path

from quality import run_watched
from subset import write_subset
from tables import with_interval


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--rows", type=int, default=4000, help="training rows")
    parser.add_argument("--validation-rows", type=int, default=500)
    parser.add_argument("--test-rows", type=int, help="for a quick try; by default all")
    parser.add_argument("--lora-epochs", type=int, default=1)
    parser.add_argument("--workers", type=int, default=2, help="DeepSpeed's ranks")
    parser.add_argument("--preset", default="quick")
    return parser.parse_args()


def main() -> None:
    given = parse()
    out, run = given.out, given.out / "run"
    data = write_subset(given.data, out / "data", given.rows, given.test_rows)
    fewer = write_subset(given.data, out / "sample", 1, given.validation_rows)
    at = data.index("--validation") + 1
    data[at] = fewer[at]
    recipe = {"epochs": given.lora_epochs, "evaluations_per_epoch": 1, "workers": given.workers}
    config = out / "config.yaml"
    baselines = {"models": [given.model], "training": recipe}
    config.write_text(json.dumps({"student": False, "baselines": baselines}))
    options = ["--out", str(run), "--ensemble", "--preset", given.preset, "--config", str(config)]
    seconds, peak = run_watched(["baselines", *data, *options])

    report = json.loads((run / "report.json").read_bytes())
    [baseline] = report["baselines"]
    trained = (run / "baselines" / baseline["name"] / "adapter" / "training.json").read_bytes()
    print(
        f"\n{seconds / 60:.1f} minutes, {peak / 1e9:.1f} GB at the peak, {report['data']['rows']}"
    )
    print(f"LoRA, {given.lora_epochs} epoch(s): {json.loads(trained)}")
    print(f"{'test split':12}{'macro F1':>22}{'weighted F1':>22}{'training s':>12}{'texts/s':>9}")
    for name, result in {given.preset: report["chosen"], **baseline["methods"]}.items():
        scores = [with_interval(result["scores"][f1]) for f1 in ("macro-f1", "weighted-f1")]
        training = (baseline if name == "lora" else result).get("train_seconds", 0)
        speed = result["texts_per_second"]
        print(f"{name:12}{scores[0]:>22}{scores[1]:>22}{training:12.0f}{speed:9.0f}")


if __name__ == "__main__":
    main()
