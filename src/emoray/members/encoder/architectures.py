"""Where each family of encoder keeps the parts of a BERT-style network."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from emoray.networks.base_model import MEAN_POOLED


@dataclass(frozen=True)
class Architecture:
    """Sizes, dropout rates and weight names. The default names are BERT's."""

    root: str
    layers: int
    heads: int
    norm_epsilon: float
    hidden_dropout: float
    attention_dropout: float
    attention_output_dropout: float
    head_input_dropout: float
    head_dropout: float
    first_position: int | None = 0
    """None where positions enter through attention alone."""
    layer: str = "encoder.layer"
    query: str = "attention.self.query"
    key: str = "attention.self.key"
    value: str = "attention.self.value"
    attention_output: str = "attention.output.dense"
    attention_norm: str = "attention.output.LayerNorm"
    expand: str = "intermediate.dense"
    contract: str = "output.dense"
    output_norm: str = "output.LayerNorm"
    head_dense: str = "classifier.dense"
    head_activation: Callable[[Tensor], Tensor] = torch.tanh
    head_output: str = "classifier.out_proj"
    position_buckets: int = 0
    max_distance: int = 0
    mean_pooled: bool = False
    """Whether the head reads the mean of the tokens. `layers` then leaves out the one added."""


def architecture_of(config: Mapping[str, Any]) -> Architecture | None:
    """Describe a `transformers` config, or give None if the unpadded path does not cover it."""
    found = _by_family(config)
    if found and config.get(MEAN_POOLED):
        return replace(found, layers=found.layers - 1, mean_pooled=True)
    return found


def _by_family(config: Mapping[str, Any]) -> Architecture | None:
    family = config["model_type"]
    if config.get("is_decoder") or config.get("hidden_act", config.get("activation")) != "gelu":
        return None
    if family == "distilbert":
        return _distilbert(config)
    if family == "bert":
        return replace(
            _bert_like(config, "bert"),
            head_input_dropout=0.0,
            head_dense="bert.pooler.dense",
            head_output="classifier",
        )
    if family in ("roberta", "xlm-roberta", "camembert"):
        return replace(_bert_like(config, "roberta"), first_position=config["pad_token_id"] + 1)
    if family == "electra":
        return replace(_bert_like(config, "electra"), head_activation=functional.gelu)
    if family == "mpnet":
        return replace(
            _bert_like(config, "mpnet"),
            first_position=2,
            query="attention.attn.q",
            key="attention.attn.k",
            value="attention.attn.v",
            attention_output="attention.attn.o",
            attention_norm="attention.LayerNorm",
            position_buckets=32,
            max_distance=128,
        )
    if family == "deberta-v2" and _is_deberta_v3(config):
        return _deberta_v3(config)
    return None


def _bert_like(config: Mapping[str, Any], root: str) -> Architecture:
    dropout = config["hidden_dropout_prob"]
    head_dropout = config.get("classifier_dropout", config.get("cls_dropout"))
    return Architecture(
        root=root,
        layers=config["num_hidden_layers"],
        heads=config["num_attention_heads"],
        norm_epsilon=config["layer_norm_eps"],
        hidden_dropout=dropout,
        attention_dropout=config["attention_probs_dropout_prob"],
        attention_output_dropout=dropout,
        head_input_dropout=dropout if head_dropout is None else head_dropout,
        head_dropout=dropout if head_dropout is None else head_dropout,
    )


def _distilbert(config: Mapping[str, Any]) -> Architecture:
    return Architecture(
        root="distilbert",
        layers=config["n_layers"],
        heads=config["n_heads"],
        norm_epsilon=1e-12,
        hidden_dropout=config["dropout"],
        attention_dropout=config["attention_dropout"],
        attention_output_dropout=0.0,
        head_input_dropout=0.0,
        head_dropout=config["seq_classif_dropout"],
        layer="transformer.layer",
        query="attention.q_lin",
        key="attention.k_lin",
        value="attention.v_lin",
        attention_output="attention.out_lin",
        attention_norm="sa_layer_norm",
        expand="ffn.lin1",
        contract="ffn.lin2",
        output_norm="output_layer_norm",
        head_dense="pre_classifier",
        head_activation=torch.relu,
        head_output="classifier",
    )


def _is_deberta_v3(config: Mapping[str, Any]) -> bool:
    width = config["hidden_size"]
    return bool(
        config["relative_attention"]
        and config.get("share_att_key")
        and config.get("position_buckets", 0) > 0
        and config.get("norm_rel_ebd") == "layer_norm"
        and sorted(config["pos_att_type"] or ()) == ["c2p", "p2c"]
        and config.get("embedding_size", width) == width
        and config["pooler_hidden_act"] == "gelu"
        and not config["position_biased_input"]
        and not config.get("conv_kernel_size")
    )


def _deberta_v3(config: Mapping[str, Any]) -> Architecture:
    reach = config["max_relative_positions"]
    return replace(
        _bert_like(config, "deberta"),
        first_position=None,
        query="attention.self.query_proj",
        key="attention.self.key_proj",
        value="attention.self.value_proj",
        head_input_dropout=config["pooler_dropout"],
        head_dense="pooler.dense",
        head_activation=functional.gelu,
        head_output="classifier",
        position_buckets=config["position_buckets"],
        max_distance=reach if reach > 0 else config["max_position_embeddings"],
    )
