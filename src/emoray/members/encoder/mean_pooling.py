"""A linear head on the normalised mean of a text's tokens, stored as a stock classifier.

The stock heads read the first token. So the stored model has one more layer, whose attention is
uniform and outweighs its residual: that puts the mean in the first token's place. The stock head's
hidden layer is then set to pass its input on unchanged. Our own forward pass skips both.
"""

from collections.abc import Mapping

import torch
from torch import Tensor

from emoray.members.encoder.architectures import Architecture

HEAD = "mean_head"
"""The name of the linear head among a network's weights."""
_GAIN = 2.0**10
"""Of the values, and again of the attention's output."""
_SWAMPING = 2.0**32
"""MPNet adds a position bias to every layer's attention scores. Beside scores this large, and
equal, it is rounded away."""


def stock_weights(architecture: Architecture, trained: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """From the weights that were trained, with `HEAD`, to those of the stock model."""
    weights = {name: tensor.detach().cpu() for name, tensor in trained.items()}
    matrix, bias = weights.pop(f"{HEAD}.weight"), weights.pop(f"{HEAD}.bias")
    identity = torch.eye(matrix.shape[1])

    layers = f"{architecture.root}.{architecture.layer}"
    first, added = f"{layers}.0.", f"{layers}.{architecture.layers}."
    for name in [name for name in weights if name.startswith(first)]:
        weights[added + name.removeprefix(first)] = torch.zeros_like(weights[name])
    for part in architecture.value, architecture.attention_output:
        weights[f"{added}{part}.weight"] = _GAIN * identity
    for part in architecture.attention_norm, architecture.output_norm:
        weights[f"{added}{part}.weight"] += 1
    if architecture.root == "mpnet":
        for part in architecture.query, architecture.key:
            weights[f"{added}{part}.bias"] += _SWAMPING

    scale, shift = _linear_range(architecture)
    return weights | {
        f"{architecture.head_dense}.weight": scale * identity,
        f"{architecture.head_dense}.bias": torch.full((len(identity),), shift),
        f"{architecture.head_output}.weight": matrix / scale,
        f"{architecture.head_output}.bias": bias - shift * matrix.sum(dim=1),
    }


def own_weights(architecture: Architecture, stock: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """Undo `stock_weights`."""
    scale, shift = _linear_range(architecture)
    matrix = stock[f"{architecture.head_output}.weight"] * scale
    bias = stock[f"{architecture.head_output}.bias"] + shift * matrix.sum(dim=1)
    added = f"{architecture.root}.{architecture.layer}.{architecture.layers}."
    kept = {name: tensor for name, tensor in stock.items() if not name.startswith(added)}
    return kept | {f"{HEAD}.weight": matrix, f"{HEAD}.bias": bias}


def _linear_range(architecture: Architecture) -> tuple[float, float]:
    """A scale and a shift that take normalised values to where the head's activation is a line."""
    return (2.0**-13, 0.0) if architecture.head_activation is torch.tanh else (1.0, 48.0)
