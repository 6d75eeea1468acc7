import subprocess
import sys

import pytest

from emoray.data.conventions import Conventions
from emoray.data.labelled.held_out import load_labelled
from emoray.data.labelled.loading import load_dataset
from emoray.data.options import ReadOptions
from emoray.errors import UserError
from emoray.tasks import MULTI_LABEL, SINGLE_LABEL
from tests.data.samples import ROWS, TEXTS, as_csv, label_sets, read, said, texts_of, with_labels

FLAG_HEADER = ("text", "joy", "fear")
FLAG_ROWS = [(text, at % 2, at % 3 // 2) for at, text in enumerate(TEXTS)]


def sizes(dataset):
    return [len(split) for split in dataset.splits.values()]


def test_only_missing_splits_are_made(save):
    train, other = save(with_labels(["joy", "anger"] * 50)), save(as_csv(ROWS[:6]), "other.csv")
    assert sizes(load_dataset(train)) == [71, 14, 15]
    assert sizes(load_dataset(train, test=other)) == [85, 15, 6]
    assert sizes(load_dataset(train, validation=other)) == [85, 6, 15]


def test_few_rows_are_all_kept_unless_validation_rows_are_given(save):
    train, other = save(with_labels(["joy", "anger"] * 50)), save(as_csv(ROWS[:6]), "other.csv")
    assert sizes(load_dataset(train, cross_validate_below=101)) == [100, 0, 0]
    assert sizes(load_dataset(train, cross_validate_below=101, test=other)) == [100, 0, 6]
    assert sizes(load_dataset(train, cross_validate_below=101, validation=other)) == [100, 6, 0]
    assert sizes(load_dataset(train, cross_validate_below=100)) == [71, 14, 15]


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


def test_a_subset_column_does_not_hide_the_split_column(save):
    rows = [(*row, "news", ("train", "dev", "test")[at % 3]) for at, row in enumerate(ROWS)]
    dataset = load_dataset(save(as_csv(rows, ("text", "label", "subset", "split"))))
    assert dataset.test.texts == TEXTS[2::3]


def test_rows_that_name_no_split_are_skipped(save):
    splits = ["train", "dev", "", "train", "train", "tset", "test", "train", "train"]
    rows = [(*row, split) for row, split in zip(ROWS, splits, strict=True)]
    path = save(as_csv(rows, ("text", "mood", "split")))
    dataset = load_dataset(path)
    assert (sizes(dataset), dataset.test.texts) == ([5, 1, 1], [TEXTS[6]])
    scored, notes = load_labelled(path, labels=["joy", "sadness"], task=SINGLE_LABEL)
    assert scored.texts == [TEXTS[6]]
    assert "'split': lines 4 and 7" in said(dataset)
    assert "'split': lines 4 and 7" in notes[1]


@pytest.mark.parametrize("cells", [["joy", "fear"], ["0", "1"], ["joy, fear", "fear"]])
def test_a_test_file_may_call_its_labels_something_else(save, cells):
    train = save(with_labels(cells * 5))
    dataset = load_dataset(train, test=save(with_labels(cells, "gold"), "test.csv"))
    assert label_sets(dataset.test, dataset.labels) == [set(cell.split(", ")) for cell in cells]
    assert "from column 'gold'" in said(dataset)


def test_a_test_file_of_one_unseen_label_is_named(save):
    with pytest.raises(UserError, match="never saw: 'love'"):
        load_dataset(save(as_csv(ROWS)), test=save(with_labels(["love"] * 3), "test.csv"))


@pytest.mark.parametrize("as_flags", [False, True])
@pytest.mark.parametrize("trained_on_blanks", [False, True])
def test_blank_held_out_rows_mean_what_they_did_in_training(save, as_flags, trained_on_blanks):
    def table(cells, name):
        ticks = [
            (f"text {at}", *("x" * (label in cell) for label in FLAG_HEADER[1:]))
            for at, cell in enumerate(cells)
        ]
        return save(as_csv(ticks, FLAG_HEADER) if as_flags else with_labels(cells), name)

    test = table(["joy", "fear", ""], "test.csv")
    train = table(["joy, fear", "joy", "fear"] * 3 + [""] * trained_on_blanks, "train.csv")
    dataset = load_dataset(train, test=test)
    scored, _ = load_labelled(
        test, labels=dataset.labels, task=MULTI_LABEL, conventions=dataset.conventions
    )
    assert len(dataset.test) == len(scored) == 2 + trained_on_blanks


def test_only_a_header_gives_names_to_remember(save):
    assert load_dataset(save(as_csv(ROWS, None))).conventions == Conventions()
    named = load_dataset(save(as_csv(ROWS)), options=ReadOptions(label_columns="label"))
    assert named.conventions == Conventions(text_column="text", label_columns=["label"])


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
        *(
            (
                as_csv([(at, *row) for at, row in enumerate(ROWS)], None),
                as_csv(enumerate(TEXTS, 100), header),
            )
            for header in (None, ("id", "text"))
        ),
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
        "import sys, emoray.data.labelled.summary, emoray.data.unlabelled\n"
        "import emoray.data.output.writing\n"
        "from emoray.data.labelled.loading import load_dataset\n"
        f"load_dataset(sys.argv[1]); print({heavy} & set(sys.modules))"
    )
    command = [sys.executable, "-c", script, save(as_csv(ROWS))]
    assert subprocess.check_output(command, text=True).strip() == "set()"


def test_a_file_that_the_given_encoding_cannot_open_is_named(save):
    train, test = save(as_csv(ROWS), encoding="utf-16"), save(as_csv(ROWS), "other.csv")
    with pytest.raises(UserError, match=r"Cannot read .*other\.csv.*BOM"):
        load_dataset(train, test=test, options=ReadOptions(encoding="utf-16"))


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
        assert self.load(folder)[0] == [{"sadness"}]

    def test_shards_need_not_spell_their_header_alike(self, save):
        save(as_csv(ROWS), "set/test/part-1.csv")
        save(as_csv([row[::-1] for row in ROWS], ("Label", "Text")), "set/test/part-2.csv")
        folder = save(as_csv(ROWS, None), "set/test/part-3.csv").parents[1]
        assert self.load(folder)[0] == [{label} for _, label in ROWS] * 3

    @pytest.mark.parametrize(
        ("splits", "scored"), [(("train", "dev"), 4), (("dev", "test"), 4), (("train", "train"), 9)]
    )
    def test_a_split_column_gives_test_or_validation_or_all(self, save, splits, scored):
        rows = [(*row, splits[at % 2]) for at, row in enumerate(ROWS)]
        assert len(self.load(save(as_csv(rows, ("text", "label", "split"))))[0]) == scored

    def test_unknown_labels_are_named(self, save):
        found, notes = self.load(save(with_labels(["joy, awe", "joy", "[]"])), MULTI_LABEL)
        assert found == [{"joy"}, {"joy"}, set()]
        assert "'awe'" in notes

    def test_ids_are_never_taken_for_positions(self, save):
        path = save(with_labels(["1", "2"]))
        with pytest.raises(UserError, match="--label-names"):
            self.load(path)
        names = ReadOptions(label_names=str(save("1 anger\n2 joy\n", "names.txt")))
        assert self.load(path, options=names)[0] == [{"anger"}, {"joy"}]

    def test_ids_mean_what_they_did_in_training(self, save):
        options = ReadOptions(label_names=save("\n".join(self.LABELS), "names.txt"))
        kept = load_dataset(save(with_labels("123" * 3)), options=options).conventions
        path = save(with_labels("12"), "later.csv")
        assert self.load(path, conventions=kept)[0] == [{"sadness"}, {"joy"}]
        assert self.load(path, conventions=kept, options=options)[0] == [{"sadness"}, {"joy"}]

    def test_a_missing_flag_column_is_not_all_negatives(self, save):
        with pytest.raises(UserError, match="no column of flags for 'sadness'"):
            self.load(save(as_csv(FLAG_ROWS, ("text", "joy", "anger"))), MULTI_LABEL)


@pytest.mark.parametrize("blank", ["\u200b", " \u2060\ufe0f"])
def test_an_invisible_text_is_not_learnt(save, blank):
    path = save(as_csv([*ROWS, (blank, "ghost")]))
    assert "ghost" not in read(path).scheme.labels
    assert "1 row with no text" in said(read(path))
    assert texts_of(path) == [*TEXTS, ""]
