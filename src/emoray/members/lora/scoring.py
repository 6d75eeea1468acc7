"""A decoder with a LoRA adapter and a head. Only those are stored, as a standard `peft` folder."""

from functools import partial
from pathlib import Path

import psutil
import torch
from torch import Tensor, nn

from emoray.errors import UserError
from emoray.members.decoders import TOKENS_AT_ONCE, fits_in_fp32
from emoray.members.lora.packing import PackedNetwork, decoder_network
from emoray.networks.base_model import BASE_FILE, BaseModel, find_base_model
from emoray.networks.loading import open_pretrained
from emoray.networks.neural import NeuralMember, half_precision, pick_device, placed_on
from emoray.networks.stock import in_parts
from emoray.networks.tokenizer import Tokenizer
from emoray.networks.weights import PackedWeights
from emoray.networks.windows import pooling_of


def load(folder: Path, device_name: str | None) -> NeuralMember:
    device, config = pick_device(device_name), open_pretrained("AutoConfig", folder)
    from peft import PeftModel

    base, placed = _base(folder), placed_on(device)
    model = open_pretrained(
        "AutoModelForSequenceClassification",
        base,
        **placed,
        config=config,
        dtype=_dtype(base, device),
        new_head=True,
    )
    # peft places a divided model anew, and would take every GPU and what room is left on it.
    budget = placed.get("max_memory")
    adapted = PeftModel.from_pretrained(model, folder, torch_device=str(device), max_memory=budget)
    # Added to 16-bit weights, most of an adapter's small changes would be rounded away.
    is_merged = model.dtype == torch.float32
    model = (adapted.merge_and_unload() if is_merged else model).eval().requires_grad_(False)
    network = decoder_network(model)
    # Other families may read a layer's weight themselves.
    if is_merged and PackedWeights.suit(device) and isinstance(network, PackedNetwork):
        for name in [n for n, layer in model.named_modules() if isinstance(layer, nn.Linear)]:
            model.set_submodule(name, _PackedLinear(model.get_submodule(name)))
    in_small_parts = partial(in_parts, network, TOKENS_AT_ONCE)
    return NeuralMember(in_small_parts, Tokenizer.load(folder), device, pooling_of(folder))


def _dtype(base: BaseModel, device: torch.device) -> torch.dtype | None:
    """A CPU stays in fp32 if there is room, since a text's scores then do not follow its batch."""
    if device.type == "cuda":
        return half_precision(device)
    return torch.float32 if fits_in_fp32(base, psutil.virtual_memory().total) else torch.bfloat16


def _base(folder: Path) -> BaseModel:
    """An adapter on other weights than its own would give wrong scores, and no error."""
    base = BaseModel.of_adapter(folder)
    if base.is_local and base.shipped_copy.is_dir():
        return base
    way_out = f"Put it back, or name a copy of it as `source` in {folder / BASE_FILE}."
    if base.is_local and not Path(base.source).is_dir():
        raise UserError(f"The base model of {folder.name}, {base.source}, is gone. {way_out}")
    if find_base_model(base.source, base.revision).revision != base.revision:
        raise UserError(f"The base model of {folder.name}, {base.source}, changed. {way_out}")
    return base


class _PackedLinear(nn.Module):
    """As in `PackedWeights`, but without a second copy of a large model's weights."""

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self._matrix = torch.ops.mkldnn._reorder_linear_weight(layer.weight, 512)
        self.bias = layer.bias

    def forward(self, rows: Tensor) -> Tensor:
        multiply = torch.ops.mkldnn._linear_pointwise
        return multiply(rows.float(), self._matrix, self.bias, "none", [], "")
