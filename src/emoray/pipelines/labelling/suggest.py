"""The texts most worth labelling next: of those that the model is least sure of, a varied few."""

import heapq
import warnings
from collections.abc import Callable, Iterable, Iterator
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from emoray.data.cells import fold, key
from emoray.data.formats.table import column_names
from emoray.data.formats.tools import suggestions
from emoray.data.labelled.examples import LONGEST_TEXT
from emoray.data.unlabelled import Texts
from emoray.digests import digest
from emoray.ensemble.cascade.stages import margins
from emoray.errors import UserError
from emoray.member_kinds import member_kind, read
from emoray.model.batch import Rows
from emoray.model.model import Model
from emoray.runs.stored_dataset import dataset_of
from emoray.tasks import Floats

_CANDIDATES_FOR_EACH_ROW = 10


class _Candidate(NamedTuple):
    priority: float
    """Lowest first."""
    number: int
    text: str
    probabilities: Floats
    columns: pa.Table
    """Its chunk of the file, and then its place in that."""
    row: int


def suggest(
    model: Model, file: Texts, count: int, note: Callable[[str], None], done: Callable[[int], None]
) -> pa.Table:
    """Give the rows to label, most useful first. `done` is told how many more have been read."""
    dataset = dataset_of(model)
    if dataset is None:
        note("Only a run's own folder knows which texts have labels, so some may be suggested.")
    is_labelled = dataset is None or dataset.is_labelled
    splits = dataset.splits.items() if dataset else ()
    seen = {fold(t) for name, own in splits if is_labelled or name != "train" for t in own.texts}
    chunks = (rows for batch in file for rows in Rows(batch.texts, batch.columns).chunks())
    most = count * _CANDIDATES_FOR_EACH_ROW
    if is_labelled:
        pool = heapq.nsmallest(most, _by_margin(model, _new_rows(chunks, seen, done)))
    else:
        # A model from label names is unsure of the wrong texts, so cover all kinds first.
        pool = _at_random(model, _new_rows(chunks, seen, done), most)
    if not pool:
        raise UserError("There is nothing to suggest: the file has no text that is not labelled.")
    if len(pool) < count:
        note(f"The file has only {len(pool):,} texts that are not labelled, so these are all.")
    return _as_table(model, _varied(model, pool, count), file.text_column)


def _new_rows(
    chunks: Iterable[Rows], seen: set[str], done: Callable[[int], None]
) -> Iterator[tuple[Rows, list[int]]]:
    for rows in chunks:
        new = []
        for row, text in enumerate(rows.texts):
            if 0 < len(text) <= LONGEST_TEXT and (folded := fold(text)) not in seen:
                seen.add(folded)
                new.append(row)
        yield rows, new
        done(len(rows.texts))


def _by_margin(model: Model, chunks: Iterable[tuple[Rows, list[int]]]) -> Iterator[_Candidate]:
    number = 0
    for rows, new in chunks:
        scores = model.predict_proba([rows.texts[row] for row in new])
        for row, own, margin in zip(new, scores, margins(model.ensemble, scores), strict=True):
            yield _Candidate(margin, number := number + 1, rows.texts[row], own, rows.columns, row)


def _at_random(
    model: Model, chunks: Iterable[tuple[Rows, list[int]]], most: int
) -> list[_Candidate]:
    found = ((rows, row) for rows, new in chunks for row in new)
    drawn = heapq.nsmallest(most, found, key=lambda each: digest(each[0].texts[each[1]]))
    scores = model.predict_proba([rows.texts[row] for rows, row in drawn])
    return [
        _Candidate(0, number, rows.texts[row], own, rows.columns, row)
        for number, ((rows, row), own) in enumerate(zip(drawn, scores, strict=True))
    ]


def _varied(model: Model, pool: list[_Candidate], count: int) -> list[_Candidate]:
    """The text nearest to the middle of each of `count` clusters, largest cluster first."""
    if len(pool) <= count:
        return pool
    from sklearn.cluster import KMeans

    features = _features(model, pool)
    with warnings.catch_warnings(action="ignore"):  # Of texts that the model cannot tell apart.
        clusters = KMeans(count, n_init=1, random_state=0).fit(features)
    distances = np.linalg.norm(features - clusters.cluster_centers_[clusters.labels_], axis=1)
    sizes = np.bincount(clusters.labels_)
    order = np.lexsort((distances, clusters.labels_, -sizes[clusters.labels_]))
    is_first = np.diff(clusters.labels_[order], prepend=-1) != 0
    return [pool[row] for row in [*order[is_first], *np.sort(order[~is_first])][:count]]


def _features(model: Model, pool: list[_Candidate]) -> Floats:
    """The smallest encoder's, or else the scores themselves."""
    members = map(model.manifest.member, model.member_names)
    encoders = [own for own in members if member_kind(own.kind).is_transformers_folder]
    if not encoders:
        return np.sqrt([each.probabilities for each in pool])
    name = min(encoders, key=lambda own: (own.name == model.student_name, own.parameters)).name
    return read(model.member(name), [each.text for each in pool]).features


def _as_table(model: Model, chosen: list[_Candidate], text_column: str) -> pa.Table:
    builder, scores = model.builder_for(False), np.array([each.probabilities for each in chosen])
    several = model.task.independent_labels and suggestions.NONE not in map(key, model.labels)
    ours: dict[str, Any] = {
        suggestions.TEXT: [each.text for each in chosen],
        suggestions.LABELS if several else suggestions.LABEL: [""] * len(chosen),
        suggestions.GUESS: [", ".join(own) or suggestions.NONE for own in builder.chosen(scores)],
        suggestions.CONFIDENCE: builder.confidence(scores).round(3),
    }
    theirs = pa.concat_tables(each.columns.slice(each.row, 1) for each in chosen)
    kept = [name != text_column for name in theirs.column_names]
    # The input's own columns follow, under names that cannot be taken for ours.
    taken = {suggestions.LABEL, suggestions.LABELS, *ours}
    names = [f"input_{n}" if key(n) in taken else n for n in compress(theirs.column_names, kept)]
    columns = [*ours.values(), *compress(theirs.columns, kept)]
    return pa.table(columns, names=column_names([*ours, *names]))
