"""The fast path: a BERT-style classifier's forward pass, with no work on padding.

It reads the stock model's weights by name, so training and prediction share it, and prediction
needs no `transformers` import.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from emoray.members.encoder.architectures import Architecture, architecture_of
from emoray.members.encoder.attention import attend
from emoray.members.encoder.mean_pooling import HEAD
from emoray.members.encoder.relative_positions import position_biases
from emoray.networks.batches import Tokens, UnpaddedBatch
from emoray.networks.stock import SortedNetwork
from emoray.networks.weights import Weights


def unpadded_logits(
    architecture: Architecture, weights: Weights, texts: Sequence[Tokens], training: bool = False
) -> Tensor:
    features = text_features(architecture, weights, texts, training)
    return _head(architecture, weights, features, training)


def logits_and_features(
    architecture: Architecture, weights: Weights, texts: Sequence[Tokens]
) -> Tensor:
    features = text_features(architecture, weights, texts)
    return torch.cat([_head(architecture, weights, features, False).float(), features.float()], 1)


def _head(architecture: Architecture, weights: Weights, rows: Tensor, training: bool) -> Tensor:
    def drop(rows: Tensor, rate: float) -> Tensor:
        return functional.dropout(rows, rate) if training else rows

    if architecture.mean_pooled:
        # Texts' features lie close together, and half precision would blur them.
        with torch.autocast(weights.device.type, enabled=False):
            return functional.linear(rows, weights.matrix(HEAD), weights.tensors[f"{HEAD}.bias"])
    rows = drop(rows, architecture.head_input_dropout)
    rows = architecture.head_activation(weights.linear(architecture.head_dense, rows))
    return weights.linear(architecture.head_output, drop(rows, architecture.head_dropout))


def text_features(
    architecture: Architecture, weights: Weights, texts: Sequence[Tokens], training: bool = False
) -> Tensor:
    """What the head reads, as [text, feature]."""

    def drop(rows: Tensor, rate: float) -> Tensor:
        return functional.dropout(rows, rate) if training else rows

    def by_head(layer: str, parts: Sequence[str], rows: Tensor) -> list[Tensor]:
        products = weights.linears([f"{layer}.{part}" for part in parts], rows)
        return [product.unflatten(-1, (architecture.heads, -1)) for product in products]

    batch = UnpaddedBatch(texts, weights.device, training)
    bias_of = position_biases(architecture, weights, batch.longest, training)
    rows = drop(_embed(architecture, weights, batch), architecture.hidden_dropout)
    if weights.has(projection := f"{architecture.root}.embeddings_project"):
        rows = weights.linear(projection, rows)

    parts = architecture.query, architecture.key, architecture.value
    for number in range(architecture.layers):
        layer = f"{architecture.root}.{architecture.layer}.{number}"
        # The stock head reads each text's first token only.
        if is_last := number == architecture.layers - 1 and not architecture.mean_pooled:
            keys, values = by_head(layer, parts[1:], rows)
            rows = rows.index_select(0, batch.first_tokens)
            (queries,) = by_head(layer, parts[:1], rows)
        else:
            queries, keys, values = by_head(layer, parts, rows)
        mixed = attend(
            batch,
            queries,
            keys,
            values,
            first_tokens_only=is_last,
            bias=bias_of(layer),
            dropout=architecture.attention_dropout if training else 0.0,
        )
        change = weights.linear(f"{layer}.{architecture.attention_output}", mixed.flatten(1))
        change = drop(change, architecture.attention_output_dropout)
        rows = weights.norm(f"{layer}.{architecture.attention_norm}", rows + change)
        expanded = weights.linear_gelu(f"{layer}.{architecture.expand}", rows)
        change = weights.linear(f"{layer}.{architecture.contract}", expanded)
        change = drop(change, architecture.hidden_dropout)
        rows = weights.norm(f"{layer}.{architecture.output_norm}", rows + change)

    if architecture.mean_pooled:
        tokens = rows[: batch.token_count].float()
        means = torch.segment_reduce(tokens, "mean", lengths=batch.lengths, unsafe=True)
        rows = functional.layer_norm(means, means.shape[1:], eps=1e-12)
    return rows.index_select(0, batch.to_given_order)


def _embed(architecture: Architecture, weights: Weights, batch: UnpaddedBatch) -> Tensor:
    embeddings = f"{architecture.root}.embeddings"
    rows = weights.embed(f"{embeddings}.word_embeddings", batch.ids)
    if weights.has(token_types := f"{embeddings}.token_type_embeddings"):
        rows = rows + weights.matrix(token_types)[0]
    if architecture.first_position is not None:
        positions = batch.positions + architecture.first_position
        rows = rows + weights.embed(f"{embeddings}.position_embeddings", positions)
    return weights.norm(f"{embeddings}.LayerNorm", rows)


class UnpaddedNetwork(nn.Module):
    def __init__(self, model: Any, architecture: Architecture) -> None:
        super().__init__()
        self.model = model
        self.architecture = architecture

    def forward(self, texts: Sequence[Tokens]) -> Tensor:
        weights = Weights(dict(self.model.named_parameters()), self.architecture.norm_epsilon)
        return unpadded_logits(self.architecture, weights, texts, self.training)


def fastest_network(model: Any) -> nn.Module:
    architecture = architecture_of(model.config.to_dict())
    return UnpaddedNetwork(model, architecture) if architecture else SortedNetwork(model)
