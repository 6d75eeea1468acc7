"""A fine-tuned encoder, stored as a standard `transformers` folder."""

import json
from functools import partial
from pathlib import Path

from safetensors.torch import load_file

from emoray.members.encoder.architectures import architecture_of
from emoray.members.encoder.mean_pooling import own_weights
from emoray.members.encoder.rounding import rounded_network
from emoray.members.encoder.unpadded import logits_and_features
from emoray.networks.loading import open_pretrained
from emoray.networks.neural import NeuralMember, pick_device
from emoray.networks.stock import SortedNetwork
from emoray.networks.tokenizer import Tokenizer
from emoray.networks.weights import frozen
from emoray.networks.windows import pooling_of


def load(folder: Path, device_name: str | None) -> NeuralMember:
    device, tokenizer = pick_device(device_name), Tokenizer.load(folder)
    pooling = pooling_of(folder)
    architecture = architecture_of(json.loads((folder / "config.json").read_bytes()))
    if architecture is None:
        model = open_pretrained("AutoModelForSequenceClassification", folder)
        return NeuralMember(SortedNetwork(model.to(device).eval()), tokenizer, device, pooling)
    tensors = load_file(folder / "model.safetensors", device=str(device))
    if architecture.mean_pooled:
        tensors = own_weights(architecture, tensors)
    weights = frozen(tensors, architecture.norm_epsilon)
    network = partial(logits_and_features, architecture, weights)
    labels = len(weights.matrix(architecture.head_output))
    in_int8 = rounded_network(architecture, tensors, folder)
    return NeuralMember(network, tokenizer, device, pooling, labels=labels, in_int8=in_int8)
