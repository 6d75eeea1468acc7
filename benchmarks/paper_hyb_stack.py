"""The Hyb-Stack paper on SemEval-2018 E-c English, with 3 epochs in place of 11 and no folds.

    python benchmarks/paper_hyb_stack.py EC --out runs/paper-hyb-stack

EC is the folder of the task's three files. Run it again to resume.
"""

import argparse
from pathlib import Path

from paper_runs import MULTI_LABEL_METRICS, print_scores, ranking, train
from tables import print_table

# With no folds, `hyb-stack` is plain stacking.
COMBINERS = "mean", "weighted-mean", "hyb-stack"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    arguments = parser.parse_args()
    recipe = (
        arguments.data / "E-c-En-train.txt",
        *("--validation", arguments.data / "E-c-En-dev.txt"),
        *("--test", arguments.data / "E-c-En-test-gold.txt"),
        *("--preset=hyb-stack", "--epochs=3"),
    )
    report = train(arguments.out, *recipe, "--all-subsets")
    entries = ranking(report)
    for metric in ("macro-f1", "jaccard"):
        chosen = train(arguments.out, *recipe, "--combiner=auto", f"--metric={metric}")["chosen"]
        members = ", ".join(chosen["members"])
        entries[f"auto by {metric}: {chosen['combiner']} of {members}"] = chosen
    print_scores(entries, MULTI_LABEL_METRICS)
    subsets = [
        [
            f"{row['name']}: {' + '.join(row['members'])}",
            *(f"{100 * row['scores'][name]['weighted-f1']:.1f}" for name in COMBINERS),
        ]
        for row in report["subsets"]
    ]
    print_table(["Weighted F1", *COMBINERS], subsets)
    print("\nThe paper gives a weighted F1 of 90.67, for EM-9 under its stacking.")


if __name__ == "__main__":
    main()
