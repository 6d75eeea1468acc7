"""What an encoder needs to score in int8: the usual size of the features that its layers read."""

import random
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from emoray.members.encoder.architectures import Architecture
from emoray.members.encoder.unpadded import logits_and_features
from emoray.networks.base_model import MOMENTS_FILE
from emoray.networks.int8 import Int8Weights, MeasuringWeights
from emoray.networks.neural import Network
from emoray.networks.tokenizer import Tokenizer

_TEXTS, _TOKENS_OF_EACH = 24, 32


def save_moments(
    architecture: Architecture,
    tensors: Mapping[str, Tensor],
    tokenizer: Tokenizer,
    texts: Sequence[str],
    folder: Path,
) -> None:
    """They are stored, since other bits in them would round the weights otherwise."""
    layers = f"{architecture.root}.{architecture.layer}."
    matrix = tensors[f"{layers}0.{architecture.expand}.weight"]
    # DeBERTa's position bias has other bits in each batch, which rounding would magnify.
    if architecture.root == "deberta" or not Int8Weights.pay(matrix):
        return
    sample = random.Random(0).sample(texts, min(_TEXTS, len(texts)))
    # The last token stays, since a separator has some of the largest features.
    starts = [
        np.append(own[:-1][:_TOKENS_OF_EACH], own[-1]) for own, *_ in tokenizer.windows(sample)
    ]
    rounded = layers, f"{architecture.root}.embeddings_project"
    weights = MeasuringWeights(tensors, architecture.norm_epsilon, rounded)
    with torch.inference_mode():
        logits_and_features(architecture, weights, starts)
    np.savez(folder / MOMENTS_FILE, allow_pickle=False, **weights.moments)


def rounded_network(
    architecture: Architecture, tensors: Mapping[str, Tensor], folder: Path
) -> Network | None:
    device = next(iter(tensors.values())).device
    if not (Int8Weights.suit(device) and (folder / MOMENTS_FILE).exists()):
        return None
    with np.load(folder / MOMENTS_FILE, allow_pickle=False) as moments:
        weights = Int8Weights(tensors, architecture.norm_epsilon, dict(moments))
    return partial(logits_and_features, architecture, weights)
