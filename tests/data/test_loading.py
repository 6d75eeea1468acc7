import subprocess
import sys

import pytest

from emoray.data.loading import load_dataset, load_labelled
from emoray.data.options import ReadOptions
from emoray.errors import UserError
from emoray.tasks import MULTI_LABEL, SINGLE_LABEL
from tests.data.samples import ROWS, TEXTS, as_csv, label_sets, said, with_labels

FLAG_HEADER = ("text", "joy", "fear")
FLAG_ROWS = [(text, at % 2, at % 3 // 2) for at, text in enumerate(TEXTS)]


def sizes(dataset):
    return [len(split) for split in dataset.splits.values()]


def test_only_missing_splits_are_made(save):
    train, other = save(with_labels(["joy", "anger"] * 50)), save(as_csv(ROWS[:6]), "other.csv")
    assert sizes(load_dataset(train)) == [70, 15, 15]
    assert sizes(load_dataset(train, test=other)) == [85, 15, 6]
    assert sizes(load_dataset(train, validation=other)) == [85, 6, 15]


def test_a_class_of_one_row_is_trained_on_and_named(save):
    dataset = load_dataset(save(as_csv([*ROWS, ("The exam is today?", "surprise")])))
    assert all(sizes(dataset))
    assert "The exam is today?" in dataset.train.texts
    assert "'surprise', which cannot be evaluated" in said(dataset)
    assert not any(text in said(dataset) for text in TEXTS)
    assert load_dataset(dataset) is dataset


def test_a_likely_misspelling_is_named(save):
    dataset = load_dataset(save(as_csv([*ROWS, ("Rain all week", "sadnes")])))
    assert "misspelling of 'sadness'" in said(dataset)


def test_one_class_is_refused(save):
    with pytest.raises(UserError, match="only one label, 'joy'"):
        load_dataset(save(with_labels(["joy", "Joy"] * 5)))


def test_splits_named_in_a_column(save):
    rows = [(*row, ("train", "dev", "test")[at % 3]) for at, row in enumerate(ROWS)]
    dataset = load_dataset(save(as_csv(rows, ("text", "mood", "split"))))
    assert [split.texts for split in dataset.splits.values()] == [TEXTS[at::3] for at in range(3)]


def test_a_test_file_never_changes_the_labels(save):
    rows = [("SADNESS", TEXTS[0]), ("awe", "What a view"), ("joy", "Home at last")]
    dataset = load_dataset(save(as_csv(ROWS)), test=save(as_csv(rows, ("Label", "Text")), "t.csv"))
    assert dataset.labels == ["anger", "joy", "sadness"]
    assert label_sets(dataset.test, dataset.labels) == [{"sadness"}, {"joy"}]
    assert "never saw: 'awe'" in said(dataset)
    assert "never saw: line 3" in said(dataset)
    assert "copies of 1 test text" in said(dataset)


def test_flag_columns_are_matched_by_name(save):
    train = save(as_csv(FLAG_ROWS, FLAG_HEADER))
    test = save("awe,fear,text,joy\n1,1,What a drop,0\n0,0,Home at last,1\n", "test.csv")
    dataset = load_dataset(train, test=test)
    assert label_sets(dataset.test, dataset.labels) == [{"fear"}, {"joy"}]
    assert "never saw, left out: 'awe'" in said(dataset)
    with pytest.raises(UserError, match="lacks the label columns 'fear'"):
        load_dataset(train, test=save("text,joy\nHome at last,1\n", "test.csv"))


@pytest.mark.parametrize(
    ("train", "test"),
    [
        *((as_csv(ROWS), with_labels([cell] * 3)) for cell in ("", "?", "-1")),
        (as_csv(ROWS), "id,text\n1,Home at last\n"),
        (as_csv(ROWS), "text,label\n"),
        (with_labels(["a, b", "a", "b"] * 3), with_labels([""] * 3)),
        *(
            (as_csv(FLAG_ROWS, FLAG_HEADER), as_csv([(t, cell, cell) for t in TEXTS], FLAG_HEADER))
            for cell in ("", "NONE", "0")
        ),
    ],
)
def test_a_test_file_without_labels_is_not_scored(save, train, test):
    dataset = load_dataset(save(train), test=save(test, "test.csv"))
    assert dataset.test.targets.shape == (0, len(dataset.labels))
    assert "no test scores" in said(dataset)


def test_validation_needs_labels(save):
    with pytest.raises(UserError, match="has no labels"):
        load_dataset(save(as_csv(ROWS)), validation=save(with_labels(["", ""]), "dev.csv"))


def test_reading_a_csv_file_loads_no_heavy_library(save):
    heavy = {"torch", "ray", "pandas", "datasets", "sklearn"}
    script = (
        "import sys, emoray.data.summary, emoray.data.unlabelled, emoray.data.writing\n"
        "from emoray.data.loading import load_dataset\n"
        f"load_dataset(sys.argv[1]); print({heavy} & set(sys.modules))"
    )
    command = [sys.executable, "-c", script, save(as_csv(ROWS))]
    assert subprocess.check_output(command, text=True).strip() == "set()"


class TestLoadLabelled:
    LABELS = ("sadness", "joy", "anger")

    def load(self, source, task=SINGLE_LABEL, **arguments):
        split, notes = load_labelled(source, labels=self.LABELS, task=task, **arguments)
        return label_sets(split, self.LABELS), "\n".join(notes)

    @pytest.mark.parametrize("content", ["text,label\nHome at last,Joy\n", "7;Home at last;joy\n"])
    def test_one_row(self, save, content):
        assert self.load(save(content))[0] == [{"joy"}]

    def test_a_source_with_splits_gives_its_test_split(self, save):
        save(as_csv(ROWS), "set/train.csv")
        folder = save(as_csv(ROWS[-1:]), "set/test.csv").parent
        assert self.load(folder)[0] == self.load(load_dataset(folder))[0] == [{"sadness"}]

    def test_unknown_labels_are_named(self, save):
        found, notes = self.load(save(with_labels(["joy, awe", "joy", ""])), MULTI_LABEL)
        assert found == [{"joy"}, {"joy"}, set()]
        assert "'awe'" in notes

    def test_ids_are_never_taken_for_positions(self, save):
        path = save(with_labels(["1", "2"]))
        with pytest.raises(UserError, match="--label-names"):
            self.load(path)
        names = ReadOptions(label_names=str(save("1 anger\n2 joy\n", "names.txt")))
        assert self.load(path, options=names)[0] == [{"anger"}, {"joy"}]

    def test_ids_mean_what_they_did_in_training(self, save):
        options = ReadOptions(label_names=str(save("\n".join(self.LABELS), "names.txt")))
        ids = load_dataset(save(with_labels("123" * 3)), options=options).label_ids
        path = save(with_labels("12"), "later.csv")
        assert self.load(path, label_ids=ids)[0] == [{"sadness"}, {"joy"}]
        assert self.load(path, label_ids=ids, options=options)[0] == [{"sadness"}, {"joy"}]

    def test_a_missing_flag_column_is_not_all_negatives(self, save):
        with pytest.raises(UserError, match="no column of flags for 'sadness'"):
            self.load(save(as_csv(FLAG_ROWS, ("text", "joy", "anger"))), MULTI_LABEL)
