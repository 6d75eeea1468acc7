"""Attention over an unpadded batch, in which a text sees only its own tokens."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from emoray.networks.batches import UnpaddedBatch


@dataclass(frozen=True)
class PositionBias:
    """What MPNet and DeBERTa add to the attention scores of a layer."""

    of: Callable[[Tensor, Tensor], Tensor]
    """From queries and keys [text, head, token, size] to a bias [text, head, query, key]."""
    scale: float | None = None


def attend(
    batch: UnpaddedBatch,
    queries: Tensor,
    keys: Tensor,
    values: Tensor,
    *,
    first_tokens_only: bool,
    bias: PositionBias | None,
    dropout: float,
) -> Tensor:
    """Mix `values` [token, head, size]. Queries are one for each token, or one for each text."""
    if bias is None and not dropout and not first_tokens_only and _has_flash_kernel(queries):
        return _attend_variable_length(batch, queries, keys, values)

    def rectangles(rows: Tensor, one_per_text: bool = False) -> list[Tensor]:
        shapes = [(group.texts, 1 if one_per_text else group.width) for group in batch.groups]
        if batch.is_padded and not one_per_text:
            rows = rows.index_select(0, batch.to_groups)
        # On a CPU, attention's backward pass is several times slower in bf16.
        rows = rows.float() if rows.is_cpu else rows
        sizes = [texts * width for texts, width in shapes]
        *parts, _ = rows.split([*sizes, len(rows) - sum(sizes)])
        return [
            part.unflatten(0, shape).transpose(1, 2)
            for part, shape in zip(parts, shapes, strict=True)
        ]

    mixed = []
    grouped = rectangles(queries, first_tokens_only), rectangles(keys), rectangles(values)
    for group, query, key, value in zip(batch.groups, *grouped, strict=True):
        mask = group.mask
        if bias is not None:
            scores = bias.of(query, key).to(query.dtype)
            mask = scores if mask is None else scores.masked_fill(~mask, -torch.inf)
        with torch.autocast("cpu", enabled=False):
            result = functional.scaled_dot_product_attention(
                query, key, value, mask, dropout, scale=bias.scale if bias else None
            )
        mixed.append(result.transpose(1, 2).flatten(0, 1))
    if batch.is_padded and not first_tokens_only:
        return torch.cat(mixed).index_select(0, batch.from_groups)
    filler = len(queries) - sum(map(len, mixed))
    return torch.cat([*mixed, mixed[0].new_zeros(filler, *queries.shape[1:])])


def _has_flash_kernel(queries: Tensor) -> bool:
    return (
        queries.is_cuda
        and queries.dtype != torch.float32
        and queries.shape[-1] % 8 == 0
        and torch.backends.cuda.is_flash_attention_available()
        and torch.cuda.get_device_capability(queries.device) >= (8, 0)
    )


def _attend_variable_length(
    batch: UnpaddedBatch, queries: Tensor, keys: Tensor, values: Tensor
) -> Tensor:
    from torch.nn.attention import varlen

    count, longest = batch.token_count, batch.longest
    bounds = functional.pad(batch.first_tokens, (0, 1), value=count).int()
    mixed = varlen.varlen_attn(
        queries[:count], keys[:count], values[:count], bounds, bounds, longest, longest
    )
    assert isinstance(mixed, Tensor)
    return functional.pad(mixed, (0, 0, 0, 0, 0, len(queries) - count))
