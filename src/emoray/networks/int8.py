"""Matrix products in 8-bit integers, for a network whose weights are frozen.

Each token is rounded on a scale of its own, and integers add up exactly. So no input is ever
clipped, and no token's result depends on the others in its batch.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from emoray.networks.weights import PackedWeights, Weights

_ZERO, _LARGEST = 128, 127
_TINY = 1e-20
# In a narrower network, rounding the inputs takes as long as the products save.
_LEAST_WIDTH = 256
_FLOOR = 0.2
"""Of the median, and added to each feature's size. A few texts leave many features unused."""


class MeasuringWeights(Weights):
    """Notes each feature's mean and spread at the input of the matrices whose names start so."""

    def __init__(
        self, tensors: Mapping[str, Tensor], norm_epsilon: float, within: tuple[str, ...]
    ) -> None:
        super().__init__(tensors, norm_epsilon)
        self._within = within
        self.moments: dict[str, np.ndarray] = {}

    def linear(self, name: str, rows: Tensor) -> Tensor:
        if name.startswith(self._within):
            self.moments[name] = torch.stack([rows.mean(0), rows.std(0, correction=0)]).numpy()
        return super().linear(name, rows)


class _Rounded(NamedTuple):
    matrix: Tensor
    steps: Tensor
    zeros: Tensor
    excess: Tensor
    """Takes out what `offsets` add. oneDNN would work that out again on every call."""
    bias: Tensor
    input_scale: Tensor
    input_shift: Tensor
    offsets: Tensor
    """Added to each input, so that cutting off its fraction rounds it."""


class Int8Weights(PackedWeights):
    """Rounds the matrices that have `moments`."""

    def __init__(
        self, tensors: Mapping[str, Tensor], norm_epsilon: float, moments: Mapping[str, np.ndarray]
    ) -> None:
        super().__init__(tensors, norm_epsilon)
        self._moments = moments
        self._rounded: dict[tuple[str, ...], _Rounded] = {}

    @classmethod
    def pay(cls, matrix: Tensor) -> bool:
        return cls.suit(matrix.device) and all(
            n >= _LEAST_WIDTH and n % 2 == 0 for n in matrix.shape
        )

    def linear(self, name: str, rows: Tensor) -> Tensor:
        if name not in self._moments:
            return super().linear(name, rows)
        return self._multiply_rounded((name,), rows)

    def linears(self, names: Sequence[str], rows: Tensor) -> Sequence[Tensor]:
        return self._multiply_rounded(tuple(names), rows).chunk(len(names), dim=1)

    def linear_gelu(self, name: str, rows: Tensor) -> Tensor:
        return functional.gelu(self.linear(name, rows))

    def _multiply_rounded(self, names: tuple[str, ...], rows: Tensor) -> Tensor:
        if names not in self._rounded:
            self._rounded[names] = self._round(names)
        own = self._rounded[names]
        rows = torch.addcmul(own.input_shift, rows, own.input_scale)
        # Two reductions are many times as fast as any one that gives a magnitude.
        highest, lowest = rows.amax(1, keepdim=True), rows.amin(1, keepdim=True)
        largest = torch.maximum(highest, lowest.neg_()).clamp_(min=_TINY)
        torch.addcmul(own.offsets, rows, largest.reciprocal(), value=_LARGEST, out=rows)
        # NumPy converts five times as fast as torch.
        inputs = torch.from_numpy(rows.numpy().astype(np.uint8))
        weights, output = (own.matrix, own.steps, own.zeros, own.excess), (1.0, 0, torch.float32)
        sums = torch.ops.onednn.qlinear_pointwise.default(
            inputs, 1.0, 0, *weights, *output, "none", [], ""
        )
        return torch.addcmul(own.bias, sums, largest, out=sums)

    def _round(self, names: tuple[str, ...]) -> _Rounded:
        """A few features are far larger than the rest, and would leave those no levels.

        So inputs are centred, and share their sizes with the weights (Xiao et al. 2023). NumPy does
        the sums, since torch's have other bits with another number of threads.
        """
        matrix, bias = (
            np.concatenate([self.tensors[f"{name}.{part}"].float().numpy() for name in names])
            for part in ("weight", "bias")
        )
        mean, spread = self._moments[names[0]]
        bias += np.einsum("oi,i->o", matrix, mean)
        sizes = np.sqrt(_floored(spread) / _floored(np.einsum("oi,oi->i", matrix, matrix) ** 0.5))
        matrix *= sizes
        # Without VNNI, a processor adds each two neighbours' products in 16 bits. Every processor
        # gets weights that cannot overflow there, so that scores move little between them.
        magnitudes = np.abs(matrix)
        steps = (magnitudes[:, ::2] + magnitudes[:, 1::2]).max(axis=1) / _LARGEST + _TINY
        matrix /= steps[:, None]
        whole, steps = np.rint(matrix, out=matrix).astype(np.int8), steps / _LARGEST
        return _Rounded(
            matrix=torch.ops.onednn.qlinear_prepack(torch.from_numpy(whole), [512, len(mean)]),
            steps=torch.from_numpy(steps),
            zeros=torch.zeros(len(steps), dtype=torch.int64),
            excess=torch.from_numpy(-_ZERO * matrix.sum(axis=1) * steps),
            bias=torch.from_numpy(bias),
            input_scale=torch.from_numpy(1 / sizes),
            input_shift=torch.from_numpy(-mean / sizes),
            offsets=torch.full((len(mean),), _ZERO + 0.5),
        )


def _floored(sizes: np.ndarray) -> np.ndarray:
    return sizes + (_FLOOR * np.median(sizes) or 1)
