import pytest

from emoray.errors import UserError
from tests.data.samples import labels_of, read, said, with_labels


@pytest.mark.parametrize(
    ("cells", "labels"),
    [
        (["Joy", "joy ", "Joy", "JOY.", "ｊｏｙ", "anger"], ["anger", "Joy"]),
        (["1.0", "1.0", "1", "−1", "1e+01", "2"], ["-1", "1", "2", "10"]),
        (["1,0", "0,0", "1,0"], ["0", "1"]),
        (["1.1", "1.10", "1.1"], ["1.1", "1.10"]),
        (["e\u0301lan", "élan", "x"], ["x", "élan"]),
        (["None", "NA", "null", "None"], ["NA", "None", "null"]),
        (
            ["Billing, refunds", "Sci/Tech", "very good", "good", "good"],
            ["Billing, refunds", "good", "Sci/Tech", "very good"],
        ),
        (["joy", "anger", "joy,", "anger;", "joy, joy"], ["anger", "joy"]),
        (["[NEG]", "[POS]", "[NEG]"], ["[NEG]", "[POS]"]),
        (["['joy']", "['anger']", "['joy']"], ["anger", "joy"]),
    ],
)
def test_single_labels(save, cells, labels):
    corpus = read(save(with_labels(cells)))
    assert (corpus.scheme.task.name, corpus.scheme.labels) == ("single-label", labels)
    assert len(corpus.splits["train"]) == len(cells)


@pytest.mark.parametrize("gap", ["", "NaN", "n/a", "#REF!"])
def test_gaps_among_numbers_are_skipped(save, gap):
    corpus = read(save(with_labels(["1", "0", gap, "1"])))
    assert corpus.scheme.labels == ["0", "1"]
    assert "no label: line 4" in said(corpus)


@pytest.mark.parametrize(
    "cells",
    [
        *([f"joy{mark}love", "joy", "love", ""] for mark in (",", ", ", ";", "|", " ", "/", "\n")),
        ["['joy', 'love']", "['joy']", "['love']", "[]"],
        ['["joy", "love"]', '["\\u006aoy"]', '["love"]', "[]"],
        ["['joy' 'love']", "['joy']", "['love']", "[]"],
        ["[joy, love]", "[joy]", "[love]", "[]"],
        ["Joy; love;", "joy, joy", "love", " "],
    ],
)
def test_lists(save, cells):
    corpus = read(save(with_labels(cells)))
    assert corpus.scheme.task.name == "multi-label"
    assert labels_of(corpus) == [{"joy", "love"}, {"joy"}, {"love"}, set()]


@pytest.mark.parametrize(
    "cells", [["0, 2", "2"], ["[0 2]", "[2]"], ["0 2", "2"], ["[1, 0, 1]", "[0.0, 0.0, 1.0]"]]
)
def test_lists_of_ids_and_vectors_of_flags(save, cells):
    assert labels_of(read(save(with_labels(cells)))) == [{"0", "2"}, {"2"}]


def test_a_comma_inside_a_name_survives_another_separator(save):
    corpus = read(save(with_labels(["Food, drink|Travel", "Food, drink", "Travel"], "tags")))
    assert labels_of(corpus) == [{"Food, drink", "Travel"}, {"Food, drink"}, {"Travel"}]


def test_cells_that_could_be_one_label_or_several(save):
    path = save(with_labels(["food, hot", "food, cold"] * 2))
    with pytest.raises(UserError, match="--task"):
        read(path)
    assert read(path, task="single-label").scheme.labels == ["food, cold", "food, hot"]
    assert read(path, task="multi-label").scheme.labels == ["cold", "food", "hot"]


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        ([str(at % 30 / 31) for at in range(90)], "scores"),
        ([f"code{at // 2}" for at in range(10_004)], "limit is 5,000"),
    ],
)
def test_columns_that_are_not_classes(save, cells, cause):
    with pytest.raises(UserError, match=cause):
        read(save(with_labels(cells)))


def test_a_trailing_separator_makes_no_label_of_its_own(save):
    corpus = read(save(with_labels(["1", "1,", "1,1", "2"])), task="single-label")
    assert labels_of(corpus) == [{"1"}, {"1"}, {"1,1"}, {"2"}]


def test_unreadable_training_labels_count_towards_the_stop(save):
    with pytest.raises(UserError, match=r"8 of the 28 rows.*'joy joy'"):
        read(save(with_labels(["joy", "anger"] * 10 + ["joy joy"] * 8)))


def test_many_skipped_rows_stop_the_reading(save):
    with pytest.raises(UserError, match=r"6 of the 26 rows.*no label: lines 22, 23"):
        read(save(with_labels(["a", "b"] * 10 + [""] * 6)))
