"""The README's chart of score against time, from the first draw that few_labels.py left in DIR."""

import argparse
import json
from pathlib import Path

from matplotlib.figure import Figure

TITLES = {
    "dair-300": "300 tweets, 6 emotions",
    "banking-385": "385 bank questions, 77 intents",
}
NAMES = {
    "TF-IDF": "TF-IDF",
    "frozen probe": "Frozen embeddings",
    "SetFit": "SetFit",
    "quick": "emoray quick",
    "emoray": "emoray",
}
OURS, THEIRS = "#0b5cad", "#5f6670"
TICKS = {1: "1 s", 10: "10 s", 60: "1 min", 600: "10 min"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", metavar="DIR", type=Path)
    parser.add_argument("--out", type=Path, default=Path("docs/score-and-time.png"))
    given = parser.parse_args()

    figure = Figure((9, 3.4), layout="constrained")
    for plot, (task, title) in zip(figure.subplots(1, len(TITLES)), TITLES.items(), strict=True):
        for method, name in NAMES.items():
            result = json.loads((given.results / f"{task}.0.{method}/result.json").read_bytes())
            point, is_ours = (result["seconds"], 100 * result["score"]), "emoray" in name
            style = {"color": OURS if is_ours else THEIRS}
            plot.scatter(*point, 70 if is_ours else 40, **style)
            plot.annotate(
                f"{name}: {point[1]:.0f}",
                point,
                (8, -3) if is_ours else (0, -15),
                textcoords="offset points",
                ha="left" if is_ours else "center",
                weight="bold" if is_ours else "normal",
                **style,
            )
        plot.set(title=title, xscale="log", xlabel="Time to train on 2 cores")
        plot.set_ylabel("Score on new texts (macro F1)")
        plot.set_xticks(list(TICKS), list(TICKS.values()))
        plot.minorticks_off()
        plot.margins(y=0.17)
        plot.set_xlim(0.02, 12_000)
        plot.spines[["top", "right"]].set_visible(False)
    figure.savefig(given.out, dpi=130)


if __name__ == "__main__":
    main()
