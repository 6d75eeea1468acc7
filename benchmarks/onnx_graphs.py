"""An encoder member as ONNX graphs for the peers, kept in a cache folder."""

import json
import os
from pathlib import Path

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from safetensors.numpy import load_file

from emoray.members.encoder.architectures import architecture_of
from emoray.model.onnx_folder import write_graph
from emoray.networks.loading import open_pretrained

_FUSED = "com.microsoft"


def plain_graph(member: Path, cache: Path) -> Path:
    """What `emoray export --format onnx` writes."""
    if not (file := cache / "plain.onnx").exists():
        write_graph(open_pretrained("AutoModelForSequenceClassification", member), False, 128, file)
    return file


def fused_int8_graph(member: Path, cache: Path) -> Path:
    from onnxruntime.quantization import quantize_dynamic

    if not (file := cache / "model_quantized.onnx").exists():
        options = {"DefaultTensorType": TensorProto.FLOAT}
        quantize_dynamic(
            _fused(member),
            file,
            ["MatMul", "Attention"],
            per_channel=True,
            # Without VNNI, 8-bit weights overflow. The speed is the same.
            reduce_range=True,
            extra_options=options,
        )
    return file


def _fused(member: Path) -> onnx.ModelProto:
    """The graph that ONNX Runtime's optimiser aims for. It finds no attention in an export."""
    parts = architecture_of(json.loads((member / "config.json").read_bytes()))
    if parts is None or parts.mean_pooled or parts.root not in ("bert", "distilbert"):
        raise SystemExit(
            f"The fused graph covers BERT and DistilBERT with stock heads: not {member}."
        )
    stored, nodes, constants = load_file(member / "model.safetensors"), [], []

    def constant(value: np.ndarray) -> str:
        constants.append(numpy_helper.from_array(value, f"constant{len(constants)}"))
        return constants[-1].name

    def node(kind: str, *inputs: str, domain: str = "", outputs: tuple = (), **settings) -> str:
        outputs = outputs or (f"node{len(nodes)}",)
        nodes.append(helper.make_node(kind, inputs, outputs, outputs[0], domain=domain, **settings))
        return outputs[0]

    def own(name: str, part: str = "weight") -> str:
        return constant(stored[f"{name}.{part}"])

    def product(name: str, rows: str) -> str:
        return node("MatMul", rows, constant(stored[f"{name}.weight"].T))

    def add_and_norm(rows: str, inputs: str, dense: str, norm: str) -> str:
        weights = own(norm), own(norm, "bias"), own(dense, "bias")
        return node("SkipLayerNormalization", product(dense, inputs), rows, *weights, **normed)

    normed, first = {"domain": _FUSED, "epsilon": parts.norm_epsilon}, f"{parts.root}.embeddings"
    token_type = stored.get(f"{first}.token_type_embeddings.weight", [0])[0]
    rows = node(
        "EmbedLayerNormalization",
        node("Cast", "input_ids", to=TensorProto.INT32),
        "",
        own(f"{first}.word_embeddings"),
        constant(stored[f"{first}.position_embeddings.weight"] + token_type),
        "",
        own(f"{first}.LayerNorm"),
        own(f"{first}.LayerNorm", "bias"),
        node("Cast", "attention_mask", to=TensorProto.INT32),
        outputs=("embedded", "lengths"),
        **normed,
    )
    for number in range(parts.layers):
        at = f"{parts.root}.{parts.layer}.{number}."
        names = [at + part for part in (parts.query, parts.key, parts.value)]
        joined = (np.concatenate([stored[f"{n}.{p}"] for n in names]).T for p in ("weight", "bias"))
        inputs = rows, *map(constant, joined), "lengths"
        mixed = node("Attention", *inputs, domain=_FUSED, num_heads=parts.heads)
        rows = add_and_norm(rows, mixed, at + parts.attention_output, at + parts.attention_norm)
        expand = at + parts.expand
        wide = node("BiasGelu", product(expand, rows), own(expand, "bias"), domain=_FUSED)
        rows = add_and_norm(rows, wide, at + parts.contract, at + parts.output_norm)
    rows = node("Gather", rows, constant(np.array(0)), axis=1)
    rows = node("Gemm", rows, own(parts.head_dense), own(parts.head_dense, "bias"), transB=1)
    rows = node("Tanh" if parts.root == "bert" else "Relu", rows)
    head = own(parts.head_output), own(parts.head_output, "bias")
    node("Gemm", rows, *head, outputs=("logits",), transB=1)

    value, shape = helper.make_tensor_value_info, ["texts", "tokens"]
    inputs = [value(name, TensorProto.INT64, shape) for name in ("input_ids", "attention_mask")]
    outputs = [value("logits", TensorProto.FLOAT, ["texts", "labels"])]
    graph = helper.make_graph(nodes, "encoder", inputs, outputs, constants)
    versions = [helper.make_opsetid("", 17), helper.make_opsetid(_FUSED, 1)]
    return helper.make_model(graph, opset_imports=versions, ir_version=9)
