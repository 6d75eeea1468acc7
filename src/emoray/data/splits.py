"""Stable splits and stratified folds. Both keep the copies of a text together."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from emoray.data.cells import fold
from emoray.data.dataset import Split
from emoray.digests import digest
from emoray.errors import UserError
from emoray.tasks import Flags

type Numbers = NDArray[np.intp]

_COPIES_THAT_DO_NO_HARM = 10


def copy_groups(texts: Sequence[str]) -> Numbers:
    """Number the distinct texts in order of appearance, ignoring case and spacing."""
    seen: dict[str, int] = {}
    groups = (seen.setdefault(fold(text), len(seen)) for text in texts)
    return np.fromiter(groups, np.intp, len(texts))


def stable_split(split: Split, shares: Sequence[float], seed: int) -> list[Split]:
    """Divide a split by a hash of each text, so that no row moves when others come or change.

    The exceptions: the first part, for training, gets every label, and no part is empty.
    """
    groups = copy_groups(split.texts)
    firsts, sizes = np.unique(groups, return_index=True)[1], np.bincount(groups)
    hashes = (digest(f"{seed} {fold(split.texts[row])}", digits=8) for row in firsts)
    draws = np.fromiter((int(each, 16) / 16**8 for each in hashes), float, len(firsts))
    part_of = np.searchsorted(np.cumsum(shares)[:-1], draws, side="right")
    # A text with very many copies would swamp a small part.
    part_of[sizes > max(_COPIES_THAT_DO_NO_HARM, min(shares) * len(split) / 4)] = 0
    needed = _secure_labels(part_of, _groups_by_label(split.targets, groups))
    _fill_empty_parts(part_of, len(shares), needed, np.random.default_rng(seed))
    return [split.take(np.flatnonzero(part_of[groups] == part)) for part in range(len(shares))]


def stratified_folds(split: Split, folds: int, seed: int) -> Numbers:
    """Give each row's fold, from 0, by iterative stratification (Sechidis et al. 2011).

    The rarest label goes first, and each later one makes up for what the folds have of it already.
    """
    random, shares = np.random.default_rng(seed), np.full(folds, 1 / folds)
    groups = copy_groups(split.texts)
    sizes = np.bincount(groups)
    part_of = np.full(len(sizes), -1)
    taken = np.zeros(len(shares))
    # Having no label is stratified like one more label.
    strata = [*_groups_by_label(split.targets, groups), groups[~split.targets.any(axis=1)]]
    for members in sorted(strata, key=len):
        parts = part_of[members]
        waiting, weights = np.unique(members[parts < 0], return_counts=True)
        if not len(waiting):
            continue
        have = np.bincount(parts[parts >= 0], minlength=len(shares))
        lacking = np.maximum(shares * len(members) - have, 0)
        quotas = _round(lacking * weights.sum() / lacking.sum(), shares * taken.sum() - taken)
        order = random.permutation(len(waiting))
        # A text with very many copies would swamp a small part, so those are dealt first.
        order = order[np.argsort(weights[order] <= max(1, quotas.min() / 4), kind="stable")]
        middles = np.cumsum(weights[order]) - weights[order] / 2
        part_of[waiting[order]] = np.searchsorted(np.cumsum(quotas), middles)
        taken += np.bincount(part_of[waiting], sizes[waiting], len(shares))

    _fill_empty_parts(part_of, folds, [], random)
    return part_of[groups]


def _groups_by_label(targets: Flags, groups: Numbers) -> list[Numbers]:
    rows, labels = np.nonzero(targets)
    ends = np.cumsum(np.bincount(labels, minlength=targets.shape[1]))
    return np.split(groups[rows[np.argsort(labels, kind="stable")]], ends[:-1])


def _round(quotas: np.ndarray, owed: np.ndarray) -> Numbers:
    """Round to the same total, in favour of the parts that earlier roundings left short."""
    whole = np.floor(quotas + 1e-9).astype(np.intp)
    priority = np.where(quotas - whole > 1e-9, quotas - whole + owed, -np.inf)
    whole[np.argsort(-priority, kind="stable")[: round(quotas.sum()) - whole.sum()]] += 1
    return whole


def _secure_labels(part_of: Numbers, strata: list[Numbers]) -> list[int]:
    """See that the first part has every label, and give groups that it must keep for that."""
    needed: list[int] = []
    for members in sorted(filter(len, strata), key=len):
        if not np.isin(needed, members).any():
            needed.append(members[part_of[members].argmin()])
            part_of[needed[-1]] = 0
    return needed


def _fill_empty_parts(
    part_of: Numbers, parts: int, needed: list[int], random: np.random.Generator
) -> None:
    for part in np.setdiff1d(np.arange(parts), part_of):
        spare = np.bincount(part_of)[part_of] > 1
        spare[needed] = False
        if not spare.any():
            raise UserError(
                f"{len(part_of)} distinct texts are too few to divide into {parts} parts. "
                "Add more texts for each label."
            )
        part_of[random.choice(np.flatnonzero(spare))] = part
