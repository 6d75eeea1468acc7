"""Labelled data, split and ready to train on."""

from typing import Any

from emoray.data.dataset import SPLIT_NAMES, Dataset
from emoray.data.labelled.absence import Labels, labels_in
from emoray.data.labelled.checks import (
    label_notes,
    overlap_notes,
    refuse_too_few,
    refuse_untrainable,
)
from emoray.data.labelled.corpus import Corpus, read_corpus
from emoray.data.labelled.plain_texts import load_plain_texts
from emoray.data.labels.naming import read_naming
from emoray.data.options import ReadOptions
from emoray.data.repeats import find_repeats
from emoray.data.sources import fetched, open_source, several
from emoray.data.splits import stable_split
from emoray.data.wording import counted, listed
from emoray.errors import UserError
from emoray.storage.location import locate_input

HELD_OUT_SHARE = 0.15
_DEFAULTS = ReadOptions()


def load_dataset(
    source: Any,
    *,
    validation: Any = None,
    test: Any = None,
    options: ReadOptions = _DEFAULTS,
    seed: int = 0,
    cross_validate_below: int = 0,
) -> Dataset:
    """Read a path, folder, URI, hub id, DataFrame or `datasets` object, and make missing splits.

    With fewer training rows than `cross_validate_below`, the missing splits are left empty.
    """
    if isinstance(source, Dataset):
        if validation is not None or test is not None:
            raise UserError("A Dataset has its splits already. Give no validation or test data.")
        return source
    corpus = (
        source if isinstance(source, Corpus) else read_sources(source, options, validation, test)
    )
    if isinstance(corpus, Dataset):
        return corpus
    scheme, splits = corpus.scheme, dict(corpus.splits)
    if "train" not in splits:
        raise UserError(
            f"Found only {listed(splits)} data. Put 'train' in the name of the training file, "
            "or give the file itself."
        )
    refuse_untrainable(scheme, splits["train"])
    notes = corpus.notes + overlap_notes(splits, find_repeats(splits) if len(splits) > 1 else [])
    if len(splits["train"]) < cross_validate_below:
        refuse_too_few(splits["train"])
        splits = dict.fromkeys(SPLIT_NAMES, splits["train"].take([])) | splits
    if missing := [name for name in SPLIT_NAMES if name not in splits]:
        shares = [1 - HELD_OUT_SHARE * len(missing), *[HELD_OUT_SHARE] * len(missing)]
        parts = stable_split(splits["train"], shares, seed)
        splits |= zip(["train", *missing], parts, strict=True)
        held_out = listed(counted(len(splits[name]), f"{name} row") for name in missing)
        notes.append(f"Set aside {held_out} from the training data, with seed {seed}.")
    ordered = {name: splits[name] for name in SPLIT_NAMES}
    notes += label_notes(scheme, ordered)
    return Dataset(
        scheme.task,
        scheme.labels,
        **ordered,
        notes=notes,
        conventions=corpus.conventions(),
        descriptions=scheme.descriptions,
    )


def read_sources(
    source: Any, options: ReadOptions, validation: Any = None, test: Any = None
) -> Corpus | Dataset:
    """Labelled rows as they are stored or, for label names and texts alone, a finished data set."""
    sources = list(map(fetched, several(source)))
    if options.no_labels and (options.label_columns or not options.label_names):
        raise UserError("--no-labels needs --label-names FILE, and no --label-column.")
    if not options.label_names or (options.label_columns and len(sources) == 1):
        return read_corpus(sources, options, validation=validation, test=test)
    naming = read_naming(locate_input(options.label_names))
    found = [labels_in(each, options, naming) for each in sources]
    if options.no_labels:
        found = [
            own if own is Labels.PRESENT and len(found) > 1 else Labels.ABSENT for own in found
        ]
    labelled = [each for each, own in zip(sources, found, strict=True) if own is not Labels.ABSENT]
    if not labelled:
        return load_plain_texts(sources, naming, options, validation, test)
    try:
        corpus = read_corpus(labelled, options, validation=validation, test=test)
    except UserError as error:
        if Labels.PRESENT in found:
            raise
        raise UserError(f"{error} If the data has no labels, add --no-labels.") from None
    for each, own in zip(sources, found, strict=True):
        if own is Labels.ABSENT:
            name = open_source(each, options, labelled=False).name
            corpus.notes.append(f"{name} has no labels, so it is left out.")
    return corpus
