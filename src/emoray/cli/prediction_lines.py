"""Predictions as lines on standard output: for people, or as JSON."""

import json
import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence

from emoray.model.batch import Scored
from emoray.model.predictions import Prediction

# What would move the cursor, end the line, or turn the rest of it around.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_WIDEST_LABEL = 30
_SCORES_OF_A_MEMBER = 3


def json_lines(scored: Scored) -> Iterator[str]:
    for _, predictions in scored:
        yield "".join(f"{json.dumps(prediction)}\n" for prediction in predictions)


def plain_lines(scored: Scored, labels: Sequence[str]) -> Iterator[str]:
    width = min(max(map(len, labels)), _WIDEST_LABEL) + len(" 0.00")
    for rows, predictions in scored:
        yield "".join(
            f"{_printable(line)}\n"
            for text, prediction in zip(rows.texts, predictions, strict=True)
            for line in _describe(text, prediction, width)
        )


def print_until_unread(parts: Iterable[str]) -> None:
    """Stop quietly if the reader has had enough, as `head` does."""
    encoding = sys.stdout.encoding
    try:
        for part in parts:
            print(part.encode(encoding, "backslashreplace").decode(encoding), end="", flush=True)
    except BrokenPipeError:
        # Python flushes once more as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _describe(text: str, prediction: Prediction, width: int) -> Iterator[str]:
    if not prediction["scores"]:
        yield "(blank)"
        return
    chosen = _ranked({label: prediction["scores"][label] for label in prediction["labels"]})
    yield f"{', '.join(chosen) or '(none)':<{width}}  {text}"
    for vote in prediction.get("members", ()):
        best = ", ".join(_ranked(vote["scores"])[: max(_SCORES_OF_A_MEMBER, len(chosen))])
        yield f"    {vote['name']} (credibility {vote['credibility']:.2f}): {best}"


def _ranked(scores: Mapping[str, float]) -> list[str]:
    order = sorted(scores, key=scores.__getitem__, reverse=True)
    return [f"{label} {scores[label]:.2f}" for label in order]


def _printable(line: str) -> str:
    return _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), line)
