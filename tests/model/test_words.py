"""The words of an explanation, found with a model whose reasons are known."""

from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from emoray.blank import is_blank
from emoray.model.words import add_words

CUES = {"joy": {"happy": 3, "nice": 1, "喜": 3, "😀": 3}, "anger": {"livid": 2, "can't": 2}}


def explain(text, labels):
    """Give the words, and all the texts that were scored to find them."""
    prediction, asked = {"labels": labels}, []
    search = add_words([prediction], [text], list(CUES))
    with suppress(StopIteration):
        wanted = next(search)
        while True:
            asked += wanted
            logits = [
                [sum(w for cue, w in own.items() if cue in t.lower()) for own in CUES.values()]
                for t in wanted
            ]
            wanted = search.send(1 / (1 + np.exp(1 - np.array(logits))))
    return [(word["word"], word["label"]) for word in prediction["words"]], asked


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("a nice day, and I am happy but livid", ["happy", "nice"]),
        ("Happy happy HAPPY day", ["Happy"]),
        ("happy", ["happy"]),
        ("今日は喜びの日", ["喜"]),
        ("well😀then", ["😀"]),
        ("?!", []),
    ],
)
def test_the_words_are_those_that_the_answer_rests_on(text, words):
    assert explain(text, ["joy"])[0] == [(word, "joy") for word in words]


def test_each_word_names_its_label_and_no_label_has_no_words():
    assert set(explain("happy, I can't", list(CUES))[0]) == {("happy", "joy"), ("can't", "anger")}
    assert explain("happy", []) == ([], [])


def test_the_work_for_a_long_text_grows_only_with_its_length():
    text = " ".join(f"w{n}" if n != 4_321 else "happy" for n in range(6_000))
    words, asked = explain(text, ["joy"])
    assert words == [("happy", "joy")]
    assert sum(map(len, asked)) < 2 * len(text)


@given(st.text(max_size=300))
def test_words_come_from_the_text_and_nothing_blank_is_scored(text):
    words, asked = explain(text, ["joy"])
    assert all(word in text for word, _ in words)
    assert not any(map(is_blank, asked))
