"""The tasks of few_labels.py: a few training rows drawn from public data, and fixed test rows."""

import csv
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

TEST_ROWS = 1_000


def dair(data: Path) -> list[pd.DataFrame]:
    files = (data / "dair-emotion" / f"{name}.txt" for name in ("train", "test"))
    return [pd.read_csv(file, sep=";", names=["text", "label"]) for file in files]


def banking(data: Path) -> list[pd.DataFrame]:
    files = (data / "banking77" / f"{name}.csv" for name in ("train", "test"))
    return [pd.read_csv(file).rename(columns={"category": "label"}) for file in files]


def e_c(data: Path) -> list[pd.DataFrame]:
    files = (data / "e-c" / f"E-c-En-{name}.txt" for name in ("train", "test-gold"))
    tables = (pd.read_csv(file, sep="\t", quoting=csv.QUOTE_NONE) for file in files)
    return [table.drop(columns="ID").rename(columns={"Tweet": "text"}) for table in tables]


def brighter(language: str) -> Callable[[Path], list[pd.DataFrame]]:
    def read(data: Path) -> list[pd.DataFrame]:
        files = (data / "brighter" / name / f"{language}.csv" for name in ("train", "test"))
        return [pd.read_csv(file).drop(columns="id") for file in files]

    return read


def gnad(data: Path) -> list[pd.DataFrame]:
    """German news. The last 400 articles of its test file are scored, and the others drawn from."""
    file = data / "10kgnad" / "test.csv"
    table = pd.read_csv(file, sep=";", quotechar="'", names=["label", "text"])
    return [table[:-400], table[-400:]]


def bbc(data: Path) -> list[pd.DataFrame]:
    """English news, with a folder of articles for each label. 400 of them are scored."""
    files = sorted(data.glob("bbc/*/*.txt"))
    rows = [(file.read_text("latin-1"), file.parent.name) for file in files]
    table = pd.DataFrame(rows, columns=["text", "label"]).drop_duplicates("text")
    table = table.sample(frac=1, random_state=0)
    return [table[:-400], table[-400:]]


@dataclass(frozen=True)
class Task:
    read: Callable[[Path], list[pd.DataFrame]]
    rows: int
    english: bool = True
    same_for_each_label: bool = False
    first_draw: str | None = None
    """A file that takes its place, if DATA has it."""

    def draw(self, data: Path, seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
        pool, test = self.read(data)
        train = pool.sample(frac=1, random_state=seed)
        if self.same_for_each_label:
            train = train.groupby("label").head(self.rows // train["label"].nunique())
        if seed == 0 and self.first_draw and (data / self.first_draw).is_file():
            train = pd.read_csv(data / self.first_draw)
        return train[: self.rows], test.sample(min(len(test), TEST_ROWS), random_state=0)


TASKS = {
    "dair-300": Task(dair, 300, first_draw="few-labels/dair-300.csv"),
    "banking-385": Task(
        banking, 385, same_for_each_label=True, first_draw="few-labels/banking-385.csv"
    ),
    "e-c-400": Task(e_c, 400),
    "bbc-100": Task(bbc, 100),
    "russian-300": Task(brighter("rus"), 300, english=False),
    "hausa-2000": Task(brighter("hau"), 2_000, english=False),
    "gnad-600": Task(gnad, 600, english=False),
}


def label_names(table: pd.DataFrame) -> list[str]:
    return sorted(table["label"].unique()) if "label" in table else list(table.columns[1:])


def flags(table: pd.DataFrame, names: list[str]) -> np.ndarray:
    """[text, label]"""
    if "label" in table:
        return table["label"].to_numpy()[:, None] == np.array(names, dtype=object)
    return table[names].to_numpy(dtype=bool)
