"""A full-size language model with random weights: LoRA training, saving, loading and predicting.

It sets the peak memory beside the estimate that jobs are placed by, and shows what merging the
adapter into bf16 weights would lose.
"""

import argparse
import multiprocessing
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import psutil
import random_models
import torch

from emoray.config.loading import load_config
from emoray.member_kinds import Machines
from emoray.members.lora.sizing import choose_layout, device_bytes
from emoray.networks.neural import half_precision, pick_device
from emoray.runs.jobs import member_job
from emoray.training.job import Job
from emoray.training.worker import Worker

DEVICE = pick_device(None)


def peak_bytes() -> int:
    if DEVICE.type == "cuda":
        return torch.cuda.max_memory_reserved()
    return 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def train(job: Job, folder: Path) -> None:
    store = torch.distributed.FileStore(str(folder.with_name("store")))
    backend = "nccl" if DEVICE.type == "cuda" else "gloo"
    torch.distributed.init_process_group(backend, store=store, rank=0, world_size=1)
    fitted = job.kind.fit(job, folder, Worker(device=DEVICE.type))
    torch.distributed.destroy_process_group()
    gpu = torch.cuda.mem_get_info()[1] if DEVICE.type == "cuda" else 0
    machines = Machines(
        int(bool(gpu)),
        gpu,
        psutil.virtual_memory().total,
        cpu_has_bf16=half_precision(DEVICE) is not None,
    )
    layout = choose_layout(job, machines)
    print(f"{fitted.steps} steps in {fitted.seconds:.0f} s, with {layout}")
    estimate = device_bytes(job, layout, machines)
    print(f"Training: {peak_bytes() / 1e9:.1f} GB at the peak, {estimate / 1e9:.1f} estimated")
    print(f"Validation loss as trained: {fitted.curve[-1].validation_loss:.4f}", flush=True)


def predict(job: Job, folder: Path) -> None:
    member, rows = job.kind.load(folder, DEVICE.type), job.validation
    started = time.perf_counter()
    chances = job.task.activate(member.logits(rows.texts))
    speed = len(rows) / (time.perf_counter() - started)
    print(f"Prediction: {peak_bytes() / 1e9:.1f} GB at the peak, {speed:.1f} texts/s")
    print(f"Validation loss as loaded: {-np.log(chances[rows.targets]).mean():.4f}", flush=True)


def rounding(job: Job, folder: Path) -> None:
    """Of the adapter's change to the first layer's queries."""
    from safetensors import safe_open

    name = "model.layers.0.self_attn.q_proj"
    with safe_open(folder / "adapter_model.safetensors", "pt") as file:
        a, b = (file.get_tensor(f"base_model.model.{name}.lora_{part}.weight") for part in "AB")
    for shard in Path(job.member.model).glob("*.safetensors"):
        with safe_open(shard, "pt") as file:
            if f"{name}.weight" in set(file.keys()):
                weight = file.get_tensor(f"{name}.weight").float()
    change = b @ a * job.member.lora.alpha / job.member.lora.rank
    kept = (weight + change).bfloat16().float() - weight
    print(
        f"Merged into bf16, {(kept == 0).float().mean():.0%} of the changes would vanish, for an "
        f"error of {(kept - change).norm() / change.norm():.0%} of the adapter"
    )


def in_own_process(function, *arguments):
    """So that each step has a peak of its own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", choices=random_models.ARCHITECTURES)
    parser.add_argument("--steps", type=int, default=3)
    parser.add_argument("--batch-size", type=int, default=32)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        base = in_own_process(random_models.save_model, given.model, Path(name), DEVICE.type)
        training = {"epochs": 1, "batch_size": given.batch_size, "evaluations_per_epoch": 0}
        config = load_config("balanced", {"training": training}, members=f"lora:{base}")
        data = random_models.dataset(given.steps * given.batch_size, 16)
        job, folder = member_job(data, config.members[0], seed=0), Path(name, "member")
        in_own_process(train, job, folder)
        in_own_process(predict, job, folder)
        rounding(job, folder)


if __name__ == "__main__":
    main()
