"""Check and time training, LoRA, prediction and serving, beside `Trainer` and `pipeline`.

It needs no network: the models have real sizes and random weights, and the texts are made up.
Without a GPU it takes smaller models and fewer texts.
"""

import argparse
import json
import os
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import http_clients
import numpy as np
import random_models
import torch
from tables import print_table
from training_speed import BATCH_SIZE, trainer_seconds

import emoray
from emoray.hub import quiet_transformers
from emoray.networks.neural import half_precision, pick_device
from emoray.runs.folder import RunFolder

DEVICE = pick_device(None)
HALF = half_precision(DEVICE)


@dataclass(frozen=True)
class Size:
    encoder: str
    decoder: str
    rows: int
    texts: int


SIZE = (
    Size("bert-base", "qwen1.5-1.8b", 12_800, 20_000)
    if DEVICE.type == "cuda"
    else Size("minilm", "small-llama", 1_280, 500)
)


def train(name: str, rows: int, folder: Path, lora: bool) -> list[float]:
    """Texts a second in the training loop: emoray's through Ray, and the tuned Trainer's."""
    base, data = (
        random_models.save_model(name, folder, DEVICE.type),
        random_models.dataset(rows, 64),
    )
    config = {"student": False, "training": {"epochs": 1, "batch_size": BATCH_SIZE}}
    out, member = folder / f"{name}-run", f"lora:{base}" if lora else base
    model = emoray.train(data, out, preset="balanced", config=config, members=member, quiet=True)
    record = RunFolder(out).result(model.manifest.members[0].key).record
    score = json.loads((out / "report.json").read_bytes())["chosen"]["scores"]["macro-f1"]["value"]
    assert record.device == DEVICE.type and score > 0.9, (record.device, score)
    settings = {"grouped": True, "our_settings": True, "bf16": torch.bfloat16 == HALF}
    return [rows / record.train_seconds, rows / trainer_seconds(base, data, **settings, lora=lora)]


def per_second(score: Callable[[list[str]], object], texts: list[str]) -> float:
    score(texts[:256])
    started = time.perf_counter()
    score(texts)
    return len(texts) / (time.perf_counter() - started)


def predict(run: Path, texts: list[str]) -> list[float]:
    """The pipeline gets sorted texts, its best batch size and, on a GPU, half precision."""
    model, on_cpu = emoray.load(run), emoray.load(run, "cpu")
    np.testing.assert_allclose(
        model.predict_proba(texts[:64]), on_cpu.predict_proba(texts[:64]), atol=0.03
    )
    folder = str(model.folder / "members" / model.member_names[0])
    dtype = HALF if DEVICE.type == "cuda" else torch.float32
    classify = quiet_transformers().pipeline(
        "text-classification", folder, device=DEVICE, dtype=dtype
    )
    piped = [
        per_second(lambda part, size=size: classify(sorted(part, key=len), batch_size=size), texts)
        for size in (32, 512)
    ]
    return [per_second(model.predict, texts), max(piped)]


def serve(run: Path, texts: list[str]) -> list[float]:
    """One text for each request, from 64 clients, beside a pipeline that takes them one by one."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, "-m", "emoray", "serve", run, "--port", str(port)]
    with subprocess.Popen(command, env=os.environ | {"EMORAY_API_KEY": http_clients.KEY}) as server:
        try:
            while server.poll() is None and not _is_ready(port):
                time.sleep(0.5)
            bodies = lambda text: [{"texts": [text]}]  # noqa: E731
            served = http_clients.measure(port, "/v1/classify", bodies, texts, 64, seconds=5)
        finally:
            server.terminate()
    folder = str(next((run / "model" / "members").iterdir()))
    classify = quiet_transformers().pipeline("text-classification", folder, device=DEVICE)
    return [served.per_second, per_second(classify, texts[:500])]


def _is_ready(port: int) -> bool:
    with suppress(OSError), urllib.request.urlopen(f"http://127.0.0.1:{port}/health"):
        return True
    return False


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    texts, rows = random_models.dataset(SIZE.texts, 0).train.texts, []

    def add(what: str, ours: float, theirs: float) -> None:
        rows.append([what, f"{ours:,.0f}", f"{theirs:,.0f}", f"{ours / theirs:.1f}x"])
        print(*rows[-1], file=sys.stderr, flush=True)

    with tempfile.TemporaryDirectory() as name:
        folder, run = Path(name), Path(name, f"{SIZE.encoder}-run")
        add(f"Training {SIZE.encoder}", *train(SIZE.encoder, SIZE.rows, folder, lora=False))
        add("Prediction", *predict(run, texts))
        add(f"LoRA on {SIZE.decoder}", *train(SIZE.decoder, SIZE.rows // 4, folder, lora=True))
        add("Serving", *serve(run, texts))
    where = torch.cuda.get_device_name() if DEVICE.type == "cuda" else "the CPU"
    print_table([f"Texts a second on {where}", "emoray", "Peer", "Ratio"], rows)


if __name__ == "__main__":
    main()
