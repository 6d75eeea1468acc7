"""The Hyb-Stack paper's Indonesian hate speech set, with the `multilingual` preset.

    python benchmarks/paper_indonesian.py re_dataset.csv --out runs/paper-indonesian

The set has no split, so emoray makes one. Run it again to resume.
"""

import argparse
from pathlib import Path

from paper_runs import MULTI_LABEL_METRICS, print_scores, ranking, train


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--out", type=Path, required=True)
    arguments = parser.parse_args()
    report = train(arguments.out, arguments.data, "--preset=multilingual", "--metric=weighted-f1")
    print(f"Rows: {report['data']['rows']}\n{report['reason']}")
    print_scores(ranking(report) | {"auto": report["chosen"]}, MULTI_LABEL_METRICS)
    print("\nThe paper gives a weighted F1 of 88.19, with other members and 3,293 of the rows.")


if __name__ == "__main__":
    main()
