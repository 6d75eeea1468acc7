"""Batches of token ids, laid end to end with no padding between texts."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np
import torch
from torch import Tensor

type Tokens = np.ndarray
"""One text's token ids, special tokens included."""

# The CPU's matrix library compiles a kernel for each shape that it meets, so keep shapes few.
_ROW_MULTIPLE = 16
# But one short text would be a third filler.
_SMALL_BATCH, _SMALL_ROW_MULTIPLE = 64, 4
# A further attention call costs about as much as this many pairs of tokens.
_PAIRS_PER_CALL = {"cpu": 2_000}
_PAIRS_PER_ACCELERATOR_CALL = 1_000_000


@dataclass(frozen=True)
class Group:
    """Texts of like length, which attention takes as one rectangle."""

    texts: int
    width: int
    mask: Tensor | None
    """[text, 1, 1, token], true for real tokens. None if all are."""


class UnpaddedBatch:
    """One row for each token, longest text first."""

    def __init__(
        self, texts: Sequence[Tokens], device: torch.device, training: bool = False
    ) -> None:
        def tensor(values: np.ndarray) -> Tensor:
            return torch.from_numpy(values).to(device)

        order = np.argsort([-len(text) for text in texts], kind="stable")
        lengths = np.array([len(texts[index]) for index in order.tolist()])
        starts = np.cumsum(lengths) - lengths
        self.token_count = int(lengths.sum())
        multiple = _SMALL_ROW_MULTIPLE if self.token_count < _SMALL_BATCH else _ROW_MULTIPLE
        filler = (0, -self.token_count % multiple)

        self.groups: list[Group] = []
        rows, real = [], []
        pairs_per_call = _PAIRS_PER_CALL.get(device.type, _PAIRS_PER_ACCELERATOR_CALL)
        parts = _like_lengths(lengths.tolist(), pairs_per_call)
        for part in parts if training or device.type != "cpu" else _equal_lengths(lengths.tolist()):
            offsets = np.arange(lengths[part][0])
            mask = offsets < lengths[part, None]
            rows.append((starts[part, None] + offsets * mask).ravel())
            real.append(mask.ravel())
            key_mask = None if mask.all() else tensor(mask[:, None, None])
            self.groups.append(Group(len(mask), len(offsets), key_mask))

        ids = np.concatenate([texts[index] for index in order.tolist()]).astype(np.int64)
        positions = np.arange(self.token_count) - np.repeat(starts, lengths)
        self.ids = tensor(np.pad(ids, filler))
        self.positions = tensor(np.pad(positions, filler))
        self.first_tokens = tensor(starts)
        self.lengths = tensor(lengths)
        self.is_padded = any(group.mask is not None for group in self.groups)
        self.to_groups = tensor(np.concatenate(rows))
        self.from_groups = tensor(np.pad(np.flatnonzero(np.concatenate(real)), filler))
        self.to_given_order = tensor(np.argsort(order))

    @property
    def longest(self) -> int:
        return self.groups[0].width


def _equal_lengths(lengths: list[int]) -> Iterator[slice]:
    """With no padding, a text's attention has the very same bits in any batch."""
    start = 0
    for _, equal in groupby(lengths):
        yield slice(start, start := start + len(list(equal)))


def _like_lengths(lengths: list[int], pairs_per_call: int) -> Iterator[slice]:
    """Cut falling lengths wherever the pairs saved on the rest pay for another call."""
    start = 0
    for index, length in enumerate(lengths):
        width = lengths[start]
        saved = (width**2 - length**2) * (len(lengths) - index)
        if length < 0.7 * width and saved > pairs_per_call:
            yield slice(start, index)
            start = index
    yield slice(start, len(lengths))


def under_budget(texts: Sequence[Tokens], token_budget: int) -> list[np.ndarray]:
    """Give the rows of batches of like length, each within the budget even if it were padded."""
    lengths = np.array([len(text) for text in texts])
    order = np.argsort(-lengths, kind="stable")
    batches, start = [], 0
    while start < len(order):
        size = max(1, token_budget // int(lengths[order[start]]))
        batches.append(order[start : start + size])
        start += size
    return batches
