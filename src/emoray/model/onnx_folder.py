"""An encoder as a folder that ONNX Runtime and `tokenizers` can run, with no torch."""

import json
import logging
import shutil
import warnings
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from emoray.errors import UserError
from emoray.model.manifest import MEMBERS_FOLDER
from emoray.model.model import Model
from emoray.networks.loading import open_pretrained

_GRAPH_FILE, _LABELS_FILE, _TOKENIZER_FILE = "model.onnx", "labels.json", "tokenizer.json"
_COPIED = "config.json", "tokenizer_config.json"
FILES = {_GRAPH_FILE, f"{_GRAPH_FILE}.data", _LABELS_FILE, _TOKENIZER_FILE, *_COPIED}


def write_onnx(model: Model, name: str, out: Path) -> None:
    if not find_spec("onnxscript"):
        raise UserError("An ONNX export needs two more libraries: `pip install onnx onnxscript`.")
    member = model.folder / MEMBERS_FOLDER / name
    stock = open_pretrained("AutoTokenizer", member)
    if not hasattr(stock, "backend_tokenizer"):
        raise UserError(f"The tokenizer of {name} runs only in `transformers`. Leave out --format.")
    tokenizer = stock.backend_tokenizer
    tokenizer.enable_truncation(stock.model_max_length)
    tokenizer.enable_padding(pad_id=stock.pad_token_id, pad_token=stock.pad_token)
    tokenizer.save(str(out / _TOKENIZER_FILE))
    for file in _COPIED:
        shutil.copyfile(member / file, out / file)
    thresholds = None
    if model.task.independent_labels:
        thresholds = model.manifest.member_thresholds.get(name, [0.5] * len(model.labels))
    about = {"task": model.task.name, "labels": model.labels, "thresholds": thresholds}
    (out / _LABELS_FILE).write_text(json.dumps(about, indent=2) + "\n")
    network = open_pretrained("AutoModelForSequenceClassification", member)
    write_graph(network, model.task.independent_labels, stock.model_max_length, out / _GRAPH_FILE)


def write_graph(network: Any, independent_labels: bool, max_length: int, file: Path) -> None:
    import torch

    class Scores(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.network = network

        def forward(self, input_ids: torch.Tensor, attention_mask: torch.Tensor) -> Any:
            logits = self.network(input_ids=input_ids, attention_mask=attention_mask).logits
            return logits, logits.sigmoid() if independent_labels else logits.softmax(-1)

    network.set_attn_implementation("eager")
    ids = torch.full((2, min(8, max_length - 1)), network.config.vocab_size - 1)
    # With padding in the example, or the mask would be traced away.
    mask = torch.ones_like(ids).tril(ids.shape[1] - 2)
    axes = {0: "texts", 1: "tokens"}
    # The exporter warns of its own internals, and of each optional library that is missing.
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            Scores().eval(),
            (ids, mask),
            file,
            input_names=["input_ids", "attention_mask"],
            output_names=["logits", "scores"],
            dynamic_shapes=(axes, axes),
            external_data=False,
            verbose=False,
        )
