"""Scoring texts with a network: windows, batches under a token budget, and the device."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
import psutil
import torch
from torch import Tensor

from emoray.errors import UserError
from emoray.member_kinds import Reading
from emoray.networks.batches import Tokens, under_budget
from emoray.networks.threads import side_by_side
from emoray.networks.tokenizer import Tokenizer
from emoray.networks.windows import POOLING, Pooling, Windows, flatten, pool
from emoray.tasks import Floats

type Network = Callable[[Sequence[Tokens]], Tensor]

# On a CPU, larger batches fall out of the cache.
_TOKEN_BUDGET = {"cpu": 1024}
_ACCELERATOR_TOKEN_BUDGET = 32_768
# The rest is for activations.
_GPU_SHARE_FOR_WEIGHTS = 0.85


def token_budget(device: torch.device) -> int:
    return _TOKEN_BUDGET.get(device.type, _ACCELERATOR_TOKEN_BUDGET)


def pick_device(name: str | None) -> torch.device:
    """The named device, or else the best one, made ready for batches of ever-changing shapes."""
    if name:
        device = _usable_device(name)
    else:
        device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    if device.type == "cuda":
        # From the H100 on, torch prefers cuDNN's attention, which plans anew for each shape.
        torch.backends.cuda.enable_cudnn_sdp(False)
    return device


def _usable_device(name: str) -> torch.device:
    try:
        return torch.empty(1, device=name).device
    except (RuntimeError, AssertionError, ImportError) as error:
        usable = ", ".join(["cpu", *(f"cuda:{at}" for at in range(torch.cuda.device_count()))])
        raise UserError(f"torch cannot use the device {name!r}. Choose from {usable}.") from error


def placed_on(device: torch.device) -> dict[str, Any]:
    """Arguments for `from_pretrained`. Layers that a GPU cannot hold stay in the host's memory."""
    if device.type != "cuda":
        return {"device_map": {"": device}}
    index = torch.cuda.current_device() if device.index is None else device.index
    free = int(torch.cuda.mem_get_info(index)[0] * _GPU_SHARE_FOR_WEIGHTS)
    return {
        "device_map": "auto",
        "max_memory": {index: free, "cpu": psutil.virtual_memory().available},
    }


def half_precision(device: torch.device) -> torch.dtype | None:
    """The 16-bit type that the device multiplies faster than fp32, if any."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
        return torch.bfloat16 if native else torch.float16
    return torch.bfloat16 if torch.cpu.get_capabilities().get("avx512_bf16") else None


@cache
def _keep_freed_memory() -> None:
    """glibc hands each batch's tensors back to the kernel, and faults them in again for the next,
    until it has seen a larger block freed. It takes note of blocks of up to 32 MiB."""
    np.empty(31 * 2**20, np.uint8)


@dataclass(frozen=True)
class NeuralMember:
    network: Network
    tokenizer: Tokenizer
    device: torch.device
    pooling: Pooling = POOLING
    half: bool | None = None
    """Whether to use any half precision that the device has. By default only a GPU does, since a
    text's scores then depend on its batch."""
    labels: int | None = None
    """Set if the network gives each text's features too, after this many logits."""
    in_int8: Network | None = None
    """The same network on rounded weights, if that is faster here."""

    def at(self, precision: str) -> NeuralMember:
        if precision == "int8":
            return replace(self, network=self.in_int8, half=False) if self.in_int8 else self
        return replace(self, half=precision == "half")

    def logits(self, texts: Sequence[str]) -> Floats:
        outputs, by_text = self._outputs(texts, self.labels)
        return pool(outputs, by_text, self.pooling).numpy()

    def read(self, texts: Sequence[str]) -> Reading:
        outputs, by_text = self._outputs(texts, None)
        logits = pool(outputs[:, : self.labels].contiguous(), by_text, self.pooling).numpy()
        if self.labels is None:
            return Reading(logits, logits)
        return Reading(logits, pool(outputs[:, self.labels :], by_text, "mean").numpy())

    def _outputs(self, texts: Sequence[str], columns: int | None) -> tuple[Tensor, list[Windows]]:
        """The first columns of the network's output, for each window."""
        _keep_freed_memory()
        by_text = self.tokenizer.windows(texts)
        windows = flatten(by_text)
        batches = under_budget(windows, token_budget(self.device))
        uses_half = self.device.type == "cuda" if self.half is None else self.half
        half = half_precision(self.device) if uses_half else None

        def score(rows: np.ndarray, dtype: torch.dtype | None = half) -> Tensor:
            with torch.inference_mode(), torch.autocast(self.device.type, dtype, dtype is not None):
                logits = self.network([windows[row] for row in rows])[:, :columns]
            logits = logits.to(torch.float32, copy=True)
            overflowed = dtype == torch.float16 and not logits.isfinite().all()
            return score(rows, None) if overflowed else logits

        on_cpu = self.device.type == "cpu"
        scored = side_by_side(score, batches) if on_cpu else list(map(score, batches))
        return torch.cat(scored).cpu()[np.concatenate(batches).argsort()], by_text
