"""A data set as a run stores it, so that the report can be written again."""

import json
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import parquet

from emoray.data.cells import fold
from emoray.data.conventions import Conventions
from emoray.data.dataset import ORIGIN, SPLIT_NAMES, Dataset, Split
from emoray.data.labels.scheme import factorize
from emoray.model.model import Model
from emoray.storage.layout import STORED_FOLDER
from emoray.tasks import TASKS

ABOUT_FILE = "dataset.json"


def save_dataset(dataset: Dataset, folder: Path) -> None:
    for name, split in dataset.splits.items():
        flags = pa.array(map(bytes, np.packbits(split.targets, axis=1)), pa.binary())
        table = pa.table({"text": pa.array(split.texts, pa.large_string()), "flags": flags})
        parquet.write_table(table, folder / f"{name}.parquet")
    (folder / ABOUT_FILE).write_text(about_dataset(dataset))


def about_dataset(dataset: Dataset) -> str:
    """All that can differ between files that give the same rows."""
    origins = {}
    for name, split in dataset.splits.items():
        if split.origins is not None:
            files, numbers = factorize(split.origins["file"].tolist())
            lines = split.origins["line"].tolist()
            origins[name] = {"files": files, "numbers": numbers.tolist(), "lines": lines}
    about = {name: getattr(dataset, name) for name in ("labels", "notes", "descriptions")}
    return json.dumps({"task": dataset.task.name, **about, "origins": origins})


def read_dataset(folder: Path, conventions: Conventions) -> Dataset:
    """`conventions` are not stored here, since files that differ can give the same data set."""
    about = json.loads((folder / ABOUT_FILE).read_bytes())
    labels, splits = about["labels"], []
    for name in SPLIT_NAMES:
        table = parquet.ParquetFile(folder / f"{name}.parquet").read()
        packed = np.frombuffer(b"".join(table["flags"].to_pylist()), np.uint8)
        flags = np.unpackbits(packed.reshape(-1, (len(labels) + 7) // 8), 1, len(labels))
        origins = None
        if stored := about.get("origins", {}).get(name):
            origins = np.zeros(len(flags), ORIGIN)
            origins["file"] = np.array(stored["files"], object)[np.array(stored["numbers"], int)]
            origins["line"] = stored["lines"]
        splits.append(Split(table["text"].to_pylist(), flags.astype(bool), origins))
    train, validation, test = splits
    task, described = TASKS[about["task"]], about.get("descriptions", {})
    return Dataset(task, labels, train, validation, test, about["notes"], conventions, described)


def dataset_of(model: Model) -> Dataset | None:
    """What it was trained on. Only a run's own folder can tell."""
    stored = model.folder.parent / STORED_FOLDER / model.manifest.data_fingerprint
    is_there = (stored / ABOUT_FILE).is_file()
    return read_dataset(stored, model.manifest.conventions) if is_there else None


def count_trained_on(model: Model, texts: list[str]) -> int | None:
    """How many of the texts it has learnt the labels of, if that is known."""
    if (dataset := dataset_of(model)) is None:
        return None
    known = set(map(fold, dataset.train.texts if dataset.is_labelled else ()))
    return sum(fold(text) in known for text in texts)
