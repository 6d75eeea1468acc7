import pytest

from emoray.errors import UserError
from tests.data.samples import labels_of, read, with_labels


@pytest.fixture
def named(save):
    def named(cells, names, file="names.txt"):
        return read(save(with_labels(cells)), label_names=str(save(names, file)))

    return named


@pytest.mark.parametrize(
    ("names", "file"),
    [
        ("sad\r\nglad\r\nmad\r\n", "names.txt"),
        ("sad, glad, mad", "names.txt"),
        ("2\tmad\n0\tsad\n1\tglad\n", "names.txt"),
        ("name,id\nsad,0\nglad,1\nmad,2\n", "names.csv"),
        ('["sad", "glad", "mad"]', "names.json"),
        ('{"glad": 1, "sad": 0, "mad": 2}', "names.json"),
        ('{"id2label": {"0": "sad", "1": "glad", "2": "mad"}}', "config.json"),
        ('{"id2label": ["sad", "glad", "mad"]}', "labels.json"),
    ],
)
def test_an_unused_id_shifts_nothing(named, names, file):
    corpus = named(["2", "0", "2"], names, file)
    assert corpus.scheme.labels == ["sad", "glad", "mad"]
    assert labels_of(corpus) == [{"mad"}, {"sad"}, {"mad"}]


def test_ids_from_one(named):
    assert labels_of(named(["1, 3", "2"], "sad\nglad\nmad")) == [{"sad", "mad"}, {"glad"}]


@pytest.mark.parametrize("cells", [["1", "2"], ["0", "3"]])
def test_ids_that_could_start_anywhere(named, cells):
    with pytest.raises(UserError, match="Put each name's id before it"):
        named(cells, "sad\nglad\nmad")


def test_names_set_the_order_of_written_labels(named):
    assert named(["glad", "SAD"], "sad\nglad").scheme.labels == ["sad", "glad"]
    with pytest.raises(UserError, match="no name for the labels 'mad'"):
        named(["glad", "mad"], "sad\nglad")
    with pytest.raises(UserError, match="each once"):
        named(["0", "1"], "sad\nSad")
