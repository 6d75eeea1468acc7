import pytest

from emoray.errors import UserError
from tests.data.samples import TEXTS, as_csv, labels_of, read, said


def flags(*rows):
    return as_csv(
        [(text, *row) for text, row in zip(TEXTS, rows, strict=False)], ("text", "joy", "fear")
    )


@pytest.mark.parametrize(
    ("yes", "no"), [("1", "0"), ("TRUE", "false"), ("1.0", "0.0"), ("Yes", "No"), ("x", "")]
)
def test_spellings_and_rows_with_no_flag(save, yes, no):
    corpus = read(save(flags((yes, no), (yes, yes), (no, no), (no, yes))))
    assert corpus.scheme.labels == ["joy", "fear"]
    assert labels_of(corpus) == [{"joy"}, {"joy", "fear"}, set(), {"fear"}]


def test_blanks_beside_zeros_are_not_negatives(save):
    corpus = read(save(flags((1, 0), (1, 1), (0, 0), (0, 1), (1, 0), ("", ""), (1, ""), (1, "?"))))
    assert len(corpus.splits["train"]) == 5
    assert {row["line"]: row["reason"] for row in corpus.skipped} == {
        7: "no label",
        8: "a blank flag, where others have 0 or no",
        9: "a flag that is neither yes nor no",
    }


def test_a_stray_zero_among_ticks(save):
    rows = [(f"message number {at}", *[(1, ""), ("", 1), ("", "")][at % 3]) for at in range(60)]
    corpus = read(save(as_csv([*rows, ("one more", 0, 1)], ("text", "joy", "fear"))))
    assert labels_of(corpus) == [{"joy"}, {"fear"}, set()] * 20 + [{"fear"}]


def test_many_unlabelled_rows_do_not_make_zeros_strays(save):
    rows = [(f"message number {at}", "", "") for at in range(200)]
    labelled = [(text, at % 2, at % 3 // 2) for at, text in enumerate(TEXTS)]
    with pytest.raises(UserError, match="200 rows with no label"):
        read(save(as_csv(labelled + rows, ("text", "joy", "fear"))))


def test_one_flag_in_every_row_is_single_label(save):
    path = save(flags((1, 0), (0, 1), (1, 0)))
    assert read(path).scheme.task.name == "single-label"
    assert "--task multi-label" in said(read(path))
    assert read(path, task="multi-label").scheme.task.name == "multi-label"
