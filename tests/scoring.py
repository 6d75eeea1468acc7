"""A quickly trained model, and files to score with it."""

import csv
import json

import pyarrow as pa
import pyarrow.parquet as pq

from tests import distilled, tiny


def small_model(out, base_model, multi_label=False, student=False, linear=True):
    data = tiny.dataset(multi_label=multi_label)
    members = [base_model(), *(["linear"] if linear else [])]
    return distilled.train(data, out, base_model, {"student": student}, members=members)[0]


def numbered(count):
    """Rows with different texts, of which every hundredth is blank."""
    texts = [text for text, _ in tiny.rows(count, seed=1)]
    return [
        {"id": f"{at:05}", "text": text if at % 100 != 7 else ""} for at, text in enumerate(texts)
    ]


def save(path, rows):
    if path.suffix == ".parquet":
        pq.write_table(pa.Table.from_pylist(rows), path)
    elif path.suffix == ".jsonl":
        path.write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    else:
        with path.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([rows[0], *(row.values() for row in rows)])
    return path


def read(path):
    if path.suffix == ".parquet":
        return pq.read_table(path).to_pylist()
    with path.open(newline="", encoding="utf-8") as file:
        return list(map(json.loads, file) if path.suffix == ".jsonl" else csv.DictReader(file))


def scores_in(rows, prefix="score", ending=""):
    return [[float(row[f"{prefix}_{label}{ending}"]) for label in tiny.LABELS] for row in rows]
