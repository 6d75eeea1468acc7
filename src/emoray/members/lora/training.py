"""Training a LoRA adapter and a head on a decoder, under DeepSpeed where that is installed."""

import gc
import json
import os
from contextlib import ExitStack, closing
from dataclasses import asdict, replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import psutil
import torch
from safetensors.torch import save_file
from torch import Tensor, distributed

from emoray.errors import UserError
from emoray.member_kinds import Machines
from emoray.members.lora import zero
from emoray.members.lora.packing import decoder_network
from emoray.members.lora.sizing import Layout, choose_layout
from emoray.networks.neural import half_precision
from emoray.networks.tokenizer import Tokenizer
from emoray.training.classifier import open_classifier
from emoray.training.engine import Engine, TorchEngine, reduced_dtype
from emoray.training.job import Job
from emoray.training.loop import Loop
from emoray.training.result import Fitted
from emoray.training.worker import Worker

TRAINING_FILE = "training.json"
"""How the adapter was trained, for the user to read."""


def fit(job: Job, folder: Path, worker: Worker) -> Fitted:
    fitted = _train(job, folder, worker)
    # The saved member is about to load, and the two may not fit together.
    gc.collect()
    torch.cuda.empty_cache()
    return fitted


def _train(job: Job, folder: Path, worker: Worker) -> Fitted:
    layout = choose_layout(job, _machines(worker), worker.world_size)
    job = job.with_settings({"micro_batch_size": layout.micro_batch_size})
    member = job.member
    dtype = reduced_dtype(member.precision, torch.device(worker.device)) or torch.float32
    config = (
        zero.zero_config(layout, member, dtype) if _start_deepspeed(job, layout, worker) else {}
    )
    with ExitStack() as stack:
        options = stack.enter_context(zero.sharded_loading(config)) if config else {}
        model, tokenizer = open_classifier(job, dtype, **options)
    # If the two differed, the stock head would read a padding token.
    model.config.pad_token_id = tokenizer.pad_token_id
    model.config.use_cache = False
    parameters = _count(model.parameters())
    adapted = _add_adapter(job, model, dtype if config else torch.float32)
    if layout.gradient_checkpointing:
        model.activation_checkpointing_enable()
    network = decoder_network(model, sharded=layout.zero_stage == 3)

    with ExitStack() as stack:
        engine: Engine
        if config:
            engine = stack.enter_context(closing(zero.ZeroEngine(network, member, worker, config)))
        else:
            engine = TorchEngine(network, member, worker)
        loop = Loop(job, network, Tokenizer.of(tokenizer), engine, worker)
        history = loop.run()
        weights = engine.trained_weights()
    if worker.rank == 0:
        _save(job, adapted, tokenizer, weights, folder)
        used = {"engine": "deepspeed"} if config else {"engine": "torch", "zero_stage": "none"}
        facts = asdict(layout) | used | {"dtype": str(dtype).removeprefix("torch.")}
        (folder / TRAINING_FILE).write_text(json.dumps(facts, indent=2))
    return Fitted(
        parameters, _count(weights.values()), history.seconds, history.step, history.curve
    )


def _machines(worker: Worker) -> Machines:
    """The smallest of any rank's, so that all choose one layout."""
    device = torch.device(worker.device)
    gpu = torch.cuda.get_device_properties(device).total_memory if device.type == "cuda" else 0
    host = psutil.virtual_memory().total // int(os.environ.get("LOCAL_WORLD_SIZE", 1))
    sizes = torch.tensor([gpu, host, half_precision(device) is not None], device=device)
    if worker.world_size > 1:
        distributed.all_reduce(sizes, distributed.ReduceOp.MIN)
    gpu, host, has_bf16 = sizes.tolist()
    return Machines(worker.world_size if gpu else 0, gpu, host, cpu_has_bf16=bool(has_bf16))


def _start_deepspeed(job: Job, layout: Layout, worker: Worker) -> bool:
    if find_spec("deepspeed") and distributed.is_initialized():
        zero.start_deepspeed(worker)
        return True
    if job.member.lora.zero_stage or layout.zero_stage == 3 or layout.offload:
        raise UserError(
            f"ZeRO stage {layout.zero_stage} needs DeepSpeed, which runs on Linux. "
            "Install it on every node: pip install deepspeed"
        )
    return False


def _add_adapter(job: Job, model: Any, dtype: torch.dtype) -> Any:
    """Change `model` in place, and give peft's wrapper of it."""
    from peft import LoraConfig, get_peft_model

    lora = job.member.lora
    config = LoraConfig(
        task_type="SEQ_CLS",
        r=lora.rank,
        lora_alpha=lora.alpha,
        lora_dropout=lora.dropout,
        target_modules=list(lora.targets) if lora.targets else "all-linear",
    )
    try:
        adapted = get_peft_model(model, config)
    except ValueError as error:
        reason = str(error).strip().splitlines()[0]
        raise UserError(f"Check `lora.targets` for {job.member.model}: {reason}") from error
    for name, weight in model.named_parameters():
        if weight.requires_grad:
            weight.data = weight.data.to(dtype)
        # A decoder's last states are large, so a random head would start out sure and wrong.
        if weight.requires_grad and "lora_" not in name:
            weight.data.zero_()
    return adapted


def _count(weights: Any) -> int:
    """A sharded weight is empty, and knows its whole size by another name."""
    return sum(getattr(weight, "ds_numel", weight.numel()) for weight in weights)


def _save(job: Job, adapted: Any, tokenizer: Any, weights: dict[str, Tensor], folder: Path) -> None:
    """`save_pretrained` would write a sharded model's empty tensors, and ask the hub about it."""
    from peft import get_peft_model_state_dict

    assert job.base is not None
    config = replace(
        adapted.peft_config["default"],
        base_model_name_or_path=job.base.source,
        revision=job.base.loading["revision"],
        inference_mode=True,
    )
    config.save_pretrained(folder)
    named = {f"base_model.{name}": weight for name, weight in weights.items()}
    adapter = get_peft_model_state_dict(adapted, named, save_embedding_layers=False)
    save_file(adapter, folder / "adapter_model.safetensors", {"format": "pt"})
    adapted.config.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    job.base.record_in(folder)
