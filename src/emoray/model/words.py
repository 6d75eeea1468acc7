"""The words that drove an answer: those without which its labels' scores fall most.

It asks the model itself, so it holds for any members and combiner. A long text is first narrowed to
its most telling passage, or the work would grow with the square of its length.
"""

import math
from collections.abc import Generator, Sequence
from itertools import chain, islice, pairwise

import numpy as np
import regex

from emoray.blank import is_blank
from emoray.model.predictions import Prediction, Word
from emoray.tasks import Flags, Floats

_TEXTS_AT_ONCE = 32
"""Each becomes dozens of texts to score."""
_MOST_WORDS_SHOWN = 5
_WORDS_IN_A_PASSAGE = 60
# In scripts with no spaces each character is taken alone, as each emoji is.
_ALONE = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Line_Break=SA}\p{Extended_Pictographic}"
_LETTERS = rf"[\w--[{_ALONE}]]+"
_WORD = regex.compile(rf"(?=[{_ALONE}])\X|{_LETTERS}(?:['’]{_LETTERS})*", regex.V1)


type Asking[Result] = Generator[list[str], Floats, Result]
"""Yields texts, and is sent their probabilities. So the library and the endpoint share it."""


def add_words(
    predictions: list[Prediction], texts: Sequence[str], labels: list[str]
) -> Asking[None]:
    for first in range(0, len(texts), _TEXTS_AT_ONCE):
        part = slice(first, first + _TEXTS_AT_ONCE)
        chosen = np.array([[n in own["labels"] for n in labels] for own in predictions[part]])
        found = yield from _find_words(texts[part], chosen, labels)
        for prediction, words in zip(predictions[part], found, strict=True):
            prediction["words"] = words


def _find_words(
    texts: Sequence[str], decisions: Flags, labels: list[str]
) -> Asking[list[list[Word]]]:
    """Give each text's words, strongest first. A text with no label has none."""
    by_text = [_passages(t) if own.any() else [] for t, own in zip(texts, decisions, strict=True)]
    scores = yield from _scores_of([own if len(own) > 1 else [] for own in by_text], len(labels))
    passages = [
        own[rows[:, chosen].sum(axis=1).argmax() if len(rows) else 0] if own else ""
        for own, rows, chosen in zip(by_text, scores, decisions, strict=True)
    ]
    removals = list(map(_without_each_word, passages))
    asked = [[passage, *own.values()] for passage, own in zip(passages, removals, strict=True)]
    scores = yield from _scores_of(asked, len(labels))
    return [
        _strongest(list(own), (rows[0] - rows[1:]) * chosen, labels)
        for own, rows, chosen in zip(removals, scores, decisions, strict=True)
    ]


def _scores_of(groups: list[list[str]], labels: int) -> Asking[list[Floats]]:
    """[text, label] for each group. Nothing speaks for any label in a blank text."""
    texts = list(chain.from_iterable(groups))
    filled, scores = [not is_blank(text) for text in texts], np.zeros((len(texts), labels))
    if any(filled):
        scores[filled] = yield [text for text, own in zip(texts, filled, strict=True) if own]
    return np.split(scores, np.cumsum(list(map(len, groups)))[:-1])


def _strongest(words: list[str], falls: Floats, labels: Sequence[str]) -> list[Word]:
    weights = falls.max(axis=1)
    order = (row for row in np.argsort(-weights, kind="stable") if weights[row] > 0)
    return [
        Word(word=words[row], label=labels[falls[row].argmax()], weight=float(weights[row]))
        for row in islice(order, _MOST_WORDS_SHOWN)
    ]


def _passages(text: str) -> list[str]:
    """Of about equal length."""
    starts = [word.start() for word in _WORD.finditer(text)]
    if len(starts) <= _WORDS_IN_A_PASSAGE:
        return [text]
    size = math.ceil(len(starts) / math.ceil(len(starts) / _WORDS_IN_A_PASSAGE))
    return [text[start:end] for start, end in pairwise([0, *starts[size::size], len(text)])]


def _without_each_word(text: str) -> dict[str, str]:
    """All copies of a word go together, or each would stand in for the others."""
    places: dict[str, list[regex.Match[str]]] = {}
    for word in _WORD.finditer(text):
        places.setdefault(word[0].casefold(), []).append(word)
    removals = {}
    for copies in places.values():
        rest = text
        for word in reversed(copies):
            before, after = rest[: word.start()], rest[word.end() :]
            rest = before + (after.lstrip(" ") if before[-1:] in " " else after)
        removals[copies[0][0]] = rest
    return removals
