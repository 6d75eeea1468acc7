"""Several labelled files as one data set, and files that have no labels."""

import json
from itertools import count

import pytest

from emoray import UserError
from emoray.data.labelled.loading import load_dataset
from emoray.data.labels.naming import read_naming
from emoray.data.options import ReadOptions
from emoray.storage.location import locate
from tests import tiny

ROWS = [(text, labels[0]) for text, labels in tiny.rows(30)]
NAMES = "anger: cross with someone\njoy: glad, or pleased\nsadness\n"
DESCRIPTIONS = {"anger": "cross with someone", "joy": "glad, or pleased"}


@pytest.fixture
def write(tmp_path):
    def written(name, content):
        (tmp_path / name).write_text(content)
        return tmp_path / name

    return written


def lines(template, header=""):
    numbered = enumerate(ROWS)
    return header + "".join(
        template.format(text=text, label=label, n=n, id=tiny.LABELS.index(label)) + "\n"
        for n, (text, label) in numbered
    )


def load(source, **options):
    return load_dataset(source, options=ReadOptions(**options), cross_validate_below=999)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("b.csv", "intent,body\nJOY,one more text\nanger,and another text\n"),
        (
            "b.jsonl",
            '{"text": "one more text", "label": "joy"}\n'
            '{"text": "and another text", "label": "anger"}\n',
        ),
        ("b.csv", "text,joy,anger\none more text,1,0\nand another text,0,1\n"),
    ],
)
def test_a_further_file_adds_its_rows_whatever_its_layout(write, name, content):
    first, second = write("a.csv", lines("{text},{label}", "text,label\n")), write(name, content)
    data = load([first, second])
    assert data.labels == tiny.LABELS and data.train.texts[-2] == "one more text"
    assert data.train.targets[-2:].argmax(axis=1).tolist() == [1, 0]
    assert data.train.origins["file"][[0, -1]].tolist() == [str(first), str(second)]


def test_a_further_files_test_rows_are_not_learnt(write):
    second = write("b.csv", "text,label,split\nlearn this,joy,train\nkeep this out,joy,test\n")
    data = load([write("a.csv", lines("{text},{label}", "text,label\n")), second])
    assert data.train.texts[len(ROWS) :] == ["learn this"]
    assert any("Only the training split" in note for note in data.notes)


def test_two_labels_in_a_cell_do_not_become_a_new_label(write):
    second = write("b.csv", 'text,label\nboth of them,"joy, anger"\n')
    with pytest.raises(UserError, match=r"several labels.*--task multi-label"):
        load([write("a.csv", lines("{text},{label}", "text,label\n")), second])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("names.txt", NAMES),
        ("names.txt", NAMES.replace(": ", "\t")),
        ("names.txt", NAMES.replace(": ", " - ")),
        ("names.txt", "0 anger: cross with someone\n1 joy: glad, or pleased\n2 sadness\n"),
        (
            "names.csv",
            'label,description\nanger,cross with someone\njoy,"glad, or pleased"\nsadness,\n',
        ),
        ("names.json", json.dumps(DESCRIPTIONS | {"sadness": None})),
    ],
)
def test_a_file_of_names_may_describe_them(write, name, content):
    naming = read_naming(locate(names := write(name, content)))
    assert (naming.names, naming.descriptions) == (tiny.LABELS, DESCRIPTIONS)
    data = load(write("a.csv", lines("{text},{id}", "text,label\n")), label_names=names)
    assert (data.labels, data.descriptions, data.is_labelled) == (tiny.LABELS, DESCRIPTIONS, True)


def test_a_name_with_a_colon_stays_whole_where_it_is_a_name(write):
    whole = ["Billing: late fee", "Shipping: lost parcel"]
    rows = "".join(f"{text},{whole[n % 2]}\n" for n, (text, _) in enumerate(ROWS))
    data = load(write("a.csv", "text,label\n" + rows), label_names=write("n.txt", "\n".join(whole)))
    assert (data.labels, data.descriptions) == (whole, {})
    siblings = ["Billing: late fee", "Billing: wrong sum", "Hate, violence"]
    assert read_naming(locate(write("n.txt", "\n".join(siblings)))).names == siblings


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", lines("{text}")),
        ("a.csv", lines("{text}", "message\n")),
        ("a.csv", lines("{n},{text},2027-01-05,", "id,text,created,label\n")),
    ],
)
def test_texts_alone_are_taken_as_such_and_it_says_so(write, name, content):
    data = load(write(name, content), label_names=write("names.txt", NAMES))
    assert not data.is_labelled and sorted(data.train.texts) == sorted(text for text, _ in ROWS)
    assert "has no labels" in data.notes[0]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", lines("{text},very {label}", "text,outcome\n")),
        ("a.csv", lines("{text},{label}", "text,author\n")),
        ("a.txt", lines("{text} => {label}")),
        ("a.txt", lines("{text} {label}")),
        ("a.txt", lines("[{label}] {text}")),
        ("a.txt", lines("{text}:kind {id}")),
        ("a.txt", lines("{text},{id}")),
        ("a.txt", lines("{id} {text}")),
        ("a.csv", lines("{text},{id}", "text,author\n")),
        ("a.csv", lines("{text},{label}", "text,label\n" + "not yet labelled,\n" * 5_000)),
        ("a.jsonl", lines('{{"text": "{text}", "meta": {{"label": "{label}"}}}}')),
        ("a.txt", lines("__label__{label} {text}")),
    ],
    ids=count(),
)
def test_a_labelled_file_never_passes_for_texts_alone(write, name, content):
    try:
        outcome = load(write(name, content), label_names=write("names.txt", NAMES)).is_labelled
    except UserError as error:
        outcome = "label" in str(error)
    assert outcome


def test_the_user_can_say_that_a_column_is_not_labels(write):
    file, names = write("a.csv", lines("{text},web{id}", "text,channel\n")), write("n.txt", NAMES)
    assert not load(file, label_names=names, no_labels=True).is_labelled
    with pytest.raises(UserError, match="add --no-labels"):
        load(file, label_names=names)
    with pytest.raises(UserError, match="needs --label-names"):
        load(file, no_labels=True)


def test_raw_texts_beside_a_labelled_file_are_left_out(write):
    files = (
        write("raw.txt", lines("{text} x")),
        write("a.csv", lines("{text},{label}", "text,label\n")),
    )
    data = load(files, label_names=write("names.txt", NAMES))
    assert data.train.texts == [text for text, _ in ROWS]
    assert any("raw.txt has no labels" in note for note in data.notes)


@pytest.mark.parametrize(("content", "message"), [("", "names no label"), ("joy\n", "two labels")])
def test_too_few_names_are_refused(write, content, message):
    with pytest.raises(UserError, match=message):
        load(write("a.txt", lines("{text}")), label_names=write("names.txt", content))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("test.csv", lines("{text} x,{label}", "text,label\n"), "as --test FILE"),
        ("b.csv", lines("{n},{text} x,web{id}", "id,text,channel\n"), "column 'channel' has"),
        ("b.csv", lines("{text} x,{id}", "text,label\n"), "same labels in both"),
        ("b.csv", lines("{text},{text} x,{label}", "subject,body,label\n"), "name that column"),
    ],
)
def test_a_further_file_that_would_spoil_the_labels_is_refused(write, name, content, message):
    with pytest.raises(UserError, match=message):
        load([write("a.csv", lines("{text},{label}", "text,label\n")), write(name, content)])


def test_files_with_no_header_may_have_their_columns_the_other_way_round(write):
    data = load(
        [write("a.csv", lines("{text},{label}")), write("b.csv", lines("{label},{text} x"))]
    )
    assert data.labels == tiny.LABELS and data.train.texts[-1].endswith(" x")


def test_none_in_a_further_file_is_no_label_and_its_blanks_are_then_skipped(write):
    first = write(
        "a.csv", lines("{text},{label}", 'text,labels\nnothing here,\nboth,"joy, anger"\n')
    )
    data = load([first, write("b.csv", "text,labels\nnot yet done,\nplain text,None\nglad,joy\n")])
    assert data.labels == tiny.LABELS and data.train.texts[-2:] == ["plain text", "glad"]
    assert "not yet done" not in data.train.texts


@pytest.mark.parametrize("name", ["label", "correct"])
def test_of_a_scored_file_only_a_persons_labels_are_learnt(write, name):
    first = write("a.csv", lines("{text},{label}", "text,label\n"))
    header = f"text,prediction,score_1_label,score_1,confidence,unfamiliar,review,{name}\n"
    rows = lines("{text} x,joy,joy,0.9,0.9,False,True,")
    scored = write("b.csv", header + rows + "so cross,joy,joy,0.5,0.5,False,True,anger\n")
    data = load([first, scored])
    assert (data.train.texts[len(ROWS) :], data.train.targets[-1].argmax()) == (["so cross"], 0)
    with pytest.raises(UserError, match="label"):
        load([first, write("b.csv", header + rows)])


@pytest.mark.parametrize(
    "whole",
    [
        ["Hate, violence", "Sex, nudity", "Spam, scams"],
        ["Billing", "Hardware - laptop or desktop", "Other"],
        ["Billing: late fee", "Shipping: lost parcel", "Other"],
    ],
)
def test_ids_and_lists_keep_names_that_only_look_described(write, whole):
    names = write("names.txt", "\n".join(whole))
    assert (
        load(write("a.csv", lines("{text},{id}", "text,label\n")), label_names=names).labels
        == whole
    )
    rows = (f'{text},"{whole[n % 2]}|{whole[2]}"\n' for n, (text, _) in enumerate(ROWS))
    assert load(write("a.csv", "text,labels\n" + "".join(rows)), label_names=names).labels == whole


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("n.csv", 'label,text\nanger,"cross: very - angry"\njoy,glad; happy\nsadness,low\n'),
        ("n.csv", "label\nanger\njoy\nsadness\n"),
        ("n.txt", "anger: furious\njoy:\nsadness:low, gloomy\n"),
        ("n.txt", "- anger - words such as: I hate it\n- joy: glad\n- sadness\n"),
    ],
)
def test_names_are_found_as_people_type_them(write, name, content):
    assert (
        load(write("a.txt", lines("{text}")), label_names=write(name, content)).labels
        == tiny.LABELS
    )


def test_a_scored_files_blanks_are_never_examples_of_no_label(write):
    header = "text,prediction,confidence,unfamiliar,labels\n"
    filled = lines('{text},joy,0.5,False,"{label}, joy"') + "plain text,joy,0.5,False,none\n"
    data = load(write("a.csv", header + filled + "not yet done,joy,0.5,False,\n"))
    assert data.labels == tiny.LABELS and data.train.texts[-1] == "plain text"
