"""Labelled data, split and ready to train on."""

from typing import Any

from emoray.data.dataset import SPLIT_NAMES, Dataset
from emoray.data.labelled.checks import (
    label_notes,
    overlap_notes,
    refuse_too_few,
    refuse_untrainable,
)
from emoray.data.labelled.corpus import read_corpus
from emoray.data.options import ReadOptions
from emoray.data.repeats import find_repeats
from emoray.data.splits import stable_split
from emoray.data.wording import counted, listed
from emoray.errors import UserError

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
    corpus = read_corpus(source, options, validation=validation, test=test)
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
        scheme.task, scheme.labels, **ordered, notes=notes, conventions=corpus.conventions()
    )
