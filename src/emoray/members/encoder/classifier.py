"""An encoder with its head, from the opening of its base model to the saving of the member."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save_file, save_model
from torch import nn

from emoray.member_kinds import Reading
from emoray.members.encoder.architectures import architecture_of
from emoray.members.encoder.mean_pooling import HEAD, stock_weights
from emoray.members.encoder.prefix import with_prefix
from emoray.members.encoder.rounding import save_moments
from emoray.members.encoder.unpadded import UnpaddedNetwork, fastest_network, logits_and_features
from emoray.networks.base_model import MEAN_POOLED
from emoray.networks.neural import NeuralMember, pick_device
from emoray.networks.tokenizer import Tokenizer
from emoray.networks.weights import frozen
from emoray.networks.windows import POOLING, POOLING_SETTING, Pooling
from emoray.tasks import Floats
from emoray.training.classifier import open_classifier
from emoray.training.job import Job
from emoray.training.probe import Head


class EncoderClassifier:
    def __init__(self, job: Job, mean_pooled: bool, device: str) -> None:
        """Only a family that the unpadded path covers can be `mean_pooled`. See `has_probe`."""
        self.model, stock = open_classifier(job, torch.float32)
        self._stock_tokenizer = with_prefix(stock, job.member)
        self.tokenizer, self._texts = Tokenizer.of(self._stock_tokenizer), job.train.texts
        self._device, self._half = pick_device(device), job.member.precision != "fp32"
        if job.member.freeze_embeddings:
            self.model.get_input_embeddings().requires_grad_(False)
        architecture = architecture_of(self.model.config.to_dict())
        self.has_probe = mean_pooled and architecture is not None
        self.network: Any = fastest_network(self.model)
        if architecture and mean_pooled:
            for unused in architecture.head_dense, architecture.head_output:
                self.model.get_submodule(unused).requires_grad_(False)
            self.model.add_module(HEAD, nn.Linear(self.model.config.hidden_size, len(job.labels)))
            self.network = UnpaddedNetwork(self.model, replace(architecture, mean_pooled=True))
        self.network.to(self._device)

    def embed(self, texts: Sequence[str]) -> Floats:
        """What the probe reads, as [text, feature]. A long text has the mean of its windows'."""
        return self.read(texts).features

    def read(self, texts: Sequence[str]) -> Reading:
        """As the member would, if it were saved now."""
        network, labels = self.network.eval(), None
        if isinstance(network, UnpaddedNetwork):
            architecture, labels = network.architecture, self.model.config.num_labels
            weights = frozen(self.model.state_dict(), architecture.norm_epsilon)
            network = partial(logits_and_features, architecture, weights)
        member = NeuralMember(network, self.tokenizer, self._device, POOLING, self._half, labels)
        return member.read(texts)

    def set_head(self, head: Head) -> None:
        values = {"weight": head.weights.T, "bias": head.bias}
        tensors = {name: torch.tensor(value) for name, value in values.items()}
        self.model.get_submodule(HEAD).load_state_dict(tensors)

    def save(self, folder: Path, window_pooling: Pooling = POOLING) -> None:
        # `save_pretrained` would bring back an old checkpoint's weight names, and import DeepSpeed.
        model, file = self.model, folder / "model.safetensors"
        model.config.architectures = [type(model).__name__]
        setattr(model.config, POOLING_SETTING, window_pooling)
        if self.has_probe:
            model.config.num_hidden_layers += 1
            setattr(model.config, MEAN_POOLED, True)
        model.config.save_pretrained(folder)
        if self.has_probe:
            weights = stock_weights(self.network.architecture, model.state_dict())
            save_file(weights, file, {"format": "pt"})
        else:
            save_model(model, str(file), {"format": "pt"})
        self._stock_tokenizer.save_pretrained(folder)
        if isinstance(network := self.network, UnpaddedNetwork):
            tensors = model.state_dict()
            save_moments(network.architecture, tensors, self.tokenizer, self._texts, folder)
