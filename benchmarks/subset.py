"""The same few training rows for every benchmark that trains on part of a data set."""

import csv
from pathlib import Path

import numpy as np

from emoray.data.loading import load_dataset


def write_subset(
    data: str, folder: Path, rows: int = 4000, held_out: int | None = None
) -> list[str]:
    """Write `rows` random training rows of single-label data, with its other splits.

    `held_out` cuts those too, for a quick try. Gives the arguments that make a command read them.
    """
    dataset = load_dataset(data)
    folder.mkdir(parents=True, exist_ok=True)
    files = {}
    for name, split in dataset.splits.items():
        kept = np.random.default_rng(0).permutation(len(split))
        part = split.take(np.sort(kept[: rows if name == "train" else held_out]))
        labels = [dataset.labels[label] for label in part.targets.argmax(axis=1)]
        files[name] = str(folder / f"{name}.csv")
        with Path(files[name]).open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([("text", "label"), *zip(part.texts, labels, strict=True)])
    return [files["train"], "--validation", files["validation"], "--test", files["test"]]
