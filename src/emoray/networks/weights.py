"""A network's tensors by name, and the operations that use them."""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor
from torch.nn import functional


class Weights:
    def __init__(self, tensors: Mapping[str, Tensor], norm_epsilon: float) -> None:
        self.tensors = dict(tensors)
        self._norm_epsilon = norm_epsilon
        self.device = next(iter(tensors.values())).device

    def has(self, name: str) -> bool:
        return f"{name}.weight" in self.tensors

    def matrix(self, name: str) -> Tensor:
        return self.tensors[f"{name}.weight"]

    def embed(self, name: str, ids: Tensor) -> Tensor:
        return functional.embedding(ids, self.matrix(name))

    def linear(self, name: str, rows: Tensor) -> Tensor:
        return functional.linear(rows, self.matrix(name), self.tensors[f"{name}.bias"])

    def linears(self, names: Sequence[str], rows: Tensor) -> Sequence[Tensor]:
        """Several products of the same rows, all of one width."""
        return [self.linear(name, rows) for name in names]

    def linear_gelu(self, name: str, rows: Tensor) -> Tensor:
        return functional.gelu(self.linear(name, rows))

    def norm(self, name: str, rows: Tensor) -> Tensor:
        scale, shift = self.matrix(name), self.tensors[f"{name}.bias"]
        return functional.layer_norm(rows, scale.shape, scale, shift, self._norm_epsilon)


class PackedWeights(Weights):
    """Frozen weights in oneDNN's layout.

    Torch's default matrix library leaves most of an AMD processor unused, and packs the weights
    again on every call.
    """

    def __init__(self, tensors: Mapping[str, Tensor], norm_epsilon: float) -> None:
        super().__init__(tensors, norm_epsilon)
        self._packed: dict[tuple[str, torch.dtype], tuple[Tensor, Tensor]] = {}

    @staticmethod
    def suit(device: torch.device) -> bool:
        return device.type == "cpu" and torch.backends.cpu.get_cpu_capability().startswith("AVX")

    def linear(self, name: str, rows: Tensor) -> Tensor:
        return self._multiply(name, rows, "none", "")

    def linear_gelu(self, name: str, rows: Tensor) -> Tensor:
        return self._multiply(name, rows, "gelu", "none")

    def _multiply(self, name: str, rows: Tensor, activation: str, approximation: str) -> Tensor:
        dtype = torch.get_autocast_dtype("cpu") if torch.is_autocast_enabled("cpu") else rows.dtype
        if (name, dtype) not in self._packed:
            matrix = torch.ops.mkldnn._reorder_linear_weight(self.matrix(name).to(dtype), 512)
            self._packed[name, dtype] = matrix, self.tensors[f"{name}.bias"].to(dtype)
        return torch.ops.mkldnn._linear_pointwise.default(
            rows.to(dtype), *self._packed[name, dtype], activation, [], approximation
        )


def frozen(tensors: Mapping[str, Tensor], norm_epsilon: float) -> Weights:
    """The fastest form of weights that will not change."""
    device = next(iter(tensors.values())).device
    return (PackedWeights if PackedWeights.suit(device) else Weights)(tensors, norm_epsilon)
