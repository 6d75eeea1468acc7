import json

import numpy as np
import openpyxl
import pandas as pd
import pytest

from emoray.errors import UserError
from tests.data.samples import ROWS, TEXTS, labels_of, read, rows_of, said

FRAME = pd.DataFrame(ROWS, columns=["text", "label"])
RECORDS = FRAME.to_dict("records")
LINES = FRAME.to_json(orient="records", lines=True)
LAYOUTS = {
    **{
        name: FRAME.to_json(orient=name)
        for name in ("records", "columns", "index", "split", "table", "values")
    },
    "lines": LINES,
    "wrapped": json.dumps({"version": 2, "data": RECORDS}, indent=2),
    "lists": json.dumps(FRAME.to_dict("list")),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_json_layouts(save, layout):
    assert rows_of(read(save(LAYOUTS[layout], "data.json"))) == ROWS


def test_content_outranks_the_extension(save):
    assert rows_of(read(save(json.dumps(RECORDS, indent=1), "data.jsonl"))) == ROWS
    assert rows_of(read(save(LINES, "data.txt"))) == ROWS
    assert rows_of(read(save(FRAME.to_parquet(), "data.csv"))) == ROWS


def test_broken_json(save):
    corpus = read(save(LINES + '{"text": "cut o\n{"text": "no label"}\n', "data.jsonl"))
    assert rows_of(corpus) == ROWS
    assert [(row["line"], row["reason"]) for row in corpus.skipped] == [
        (10, "invalid JSON"),
        (11, "no label"),
    ]
    with pytest.raises(UserError, match=r"not valid JSON.*line 1"):
        read(save(json.dumps(RECORDS)[:-9], "data.json"))


def test_half_an_emoji_is_replaced(save):
    line = r'{"text": "\ud83d\ude00 \\ud83d \ud83d", "label": "joy"}'
    assert rows_of(read(save(LINES + line, "data.jsonl")))[-1][0] == "😀 \\ud83d \ufffd"


def test_json_objects_of_flags(save):
    flags = [{"a": 1, "b": 0}, {"a": 1, "b": 1}, {"a": 0, "b": 0}]
    records = [{"text": text, "labels": each} for text, each in zip(TEXTS, flags, strict=False)]
    assert labels_of(read(save(json.dumps(records), "data.json"))) == [{"a"}, {"a", "b"}, set()]


def test_spreadsheet_with_a_title_and_a_second_sheet(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["How to fill this in"])
    sheet = book.create_sheet("Answers")
    for row in [
        ["Survey"],
        [],
        ["text", "label"],
        *[(t, at % 2) for at, t in enumerate(TEXTS)],
        [None, 1],
        [404, 1],
    ]:
        sheet.append(row)
    book.save(tmp_path / "data.xlsx")
    corpus = read(tmp_path / "data.xlsx")
    assert rows_of(corpus) == [*[(t, str(at % 2)) for at, t in enumerate(TEXTS)], ("404", "1")]
    assert "no text: row 13" in said(corpus)
    assert "'Answers'" in said(corpus)


@pytest.mark.parametrize("content", [b"PK\x03\x04 cut short", b"PAR1 cut short"])
def test_damaged_files(save, content):
    with pytest.raises(UserError, match="Cannot read"):
        read(save(content, "data.bin"))


def test_data_frame_with_gaps_and_float_labels():
    corpus = read(pd.DataFrame({"text": TEXTS, "label": [1, 0, 1, 0, np.nan, 1, 0, 1, 0]}))
    assert corpus.scheme.labels == ["0", "1"]
    assert "no label: row 5" in said(corpus)


def test_data_frame_of_arrays():
    cells = [np.array(["joy", "love"]), np.array(["joy"]), np.array([])]
    corpus = read(pd.DataFrame({"text": TEXTS[:3], "label": cells}))
    assert labels_of(corpus) == [{"joy", "love"}, {"joy"}, set()]
