"""Predictions as lines on standard output: for people, or as JSON."""

import json
import os
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence

from emoray.cli.output import printable
from emoray.model.batch import Scored
from emoray.model.predictions import Prediction

_WIDEST_LABEL = 30
_SCORES_OF_A_MEMBER = 3


def json_lines(scored: Scored) -> Iterator[str]:
    for _, predictions in scored:
        yield "".join(f"{json.dumps(prediction)}\n" for prediction in predictions)


def plain_lines(scored: Scored, labels: Sequence[str], with_others: bool) -> Iterator[str]:
    width = min(max(map(len, labels)), _WIDEST_LABEL) + len(" 0.00")
    for rows, predictions in scored:
        yield "".join(
            f"{printable(line)}\n"
            for text, prediction in zip(rows.texts, predictions, strict=True)
            for line in _describe(text, prediction, width, with_others)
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


def _describe(text: str, prediction: Prediction, width: int, with_others: bool) -> Iterator[str]:
    if not prediction["scores"]:
        yield "(blank)"
        return
    scores, labels = prediction["scores"], prediction["labels"]
    chosen = _ranked({label: scores[label] for label in labels if label in scores})
    chosen += [label for label in labels if label not in scores]
    answer = ", ".join(chosen) or "(none)"
    if with_others and (others := {n: score for n, score in scores.items() if n not in labels}):
        answer += f" ({', '.join(_ranked(others))})"
    marks = "".join(f"[{mark}] " for mark in ("review", "unfamiliar") if prediction.get(mark))
    yield f"{answer:<{width}}  {marks}{text}"
    if words := prediction.get("words"):
        yield f"    words: {', '.join(f'{each["word"]} {each["weight"]:.2f}' for each in words)}"
    for vote in prediction.get("members", ()):
        best = ", ".join(_ranked(vote["scores"])[: max(_SCORES_OF_A_MEMBER, len(chosen))])
        record = "" if vote["credibility"] is None else f" (credibility {vote['credibility']:.2f})"
        yield f"    {vote['name']}{record}: {best}"


def _ranked(scores: Mapping[str, float]) -> list[str]:
    order = sorted(scores, key=scores.__getitem__, reverse=True)
    return [f"{label} {scores[label]:.2f}" for label in order]
