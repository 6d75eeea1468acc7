"""Requests a second and latency: both shipped configurations, the library, and Infinity.

    python benchmarks/serving_speed.py ABC DAIR/test.txt --infinity PEER_ENV/bin/infinity_emb

Each request is one test text, and nothing is cached. Infinity serves the ensemble's members on ONNX
Runtime, in int8 with fused attention, and a client asks all of them at once. It alone is warmed up.
Install it in an environment of its own:
`pip install "infinity-emb[torch,optimum,server,logging]==0.0.78" "optimum[onnxruntime]==1.24.0"`.
Run this with no network but loopback.
"""

import argparse
import json
import os
import shutil
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx2
from http_clients import KEY, Bodies, measure
from many_texts import texts_of
from onnx_graphs import fused_int8_graph
from tables import print_table

sys.path.append(str(Path(__file__).parents[1]))
import emoray
from emoray.model.model import Model
from tests.commands import command, running, wait_until
from tests.local_cluster import free_port
from tests.serve_cluster import serve_cluster

CLIENTS = 64


@contextmanager
def server(arguments: list, **environment: str) -> Iterator[int]:
    port = free_port()

    def answers() -> bool:
        with suppress(httpx2.HTTPError):
            return httpx2.get(f"http://127.0.0.1:{port}/health", trust_env=False).is_success
        return False

    with tempfile.TemporaryDirectory() as scratch:
        log, arguments = Path(scratch, "log"), [*arguments, f"--port={port}"]
        with running(arguments, log, env=os.environ | environment, cwd=scratch) as process:
            wait_until(answers, process, log)
            yield port
            process.terminate()
            process.wait(60)


def laptop(model: Model, full: bool):
    return server(command("serve", model.folder, *["--full"] * full), EMORAY_API_KEY=KEY)


@contextmanager
def cluster(model: Model, full: bool) -> Iterator[int]:
    with serve_cluster(EMORAY_API_KEY=KEY) as served:
        served.deploy(model.folder, full=full)
        served.wait_until_serving(model.manifest.id)
        yield served.port


@contextmanager
def infinity(program: str, model: Model, engine: str) -> Iterator[int]:
    options = [f"--engine={engine}", "--device=cpu", "--no-bettertransformer", "--no-model-warmup"]
    with tempfile.TemporaryDirectory() as scratch:
        for name in model.ensemble.members:
            folder = shutil.copytree(model.folder / "members" / name, Path(scratch, name))
            # Its transformers 4 would otherwise hand token types to DistilBERT, which has none.
            file, inputs = folder / "tokenizer_config.json", ["input_ids", "attention_mask"]
            file.write_text(
                json.dumps(json.loads(file.read_text()) | {"model_input_names": inputs})
            )
            fused_int8_graph(folder, folder)
            options += [f"--model-id={folder}", f"--served-model-name={name}"]
        options += ["--host=127.0.0.1", "--log-level=warning", "--onnx-disable-optimize"]
        with server(
            [program, "v2", *options],
            DO_NOT_TRACK="1",
            ORT_DISABLE_TELEMETRY="1",
            HF_HOME=scratch,
            HF_HUB_OFFLINE="1",
        ) as port:
            yield port


def library_speed(model: Model, texts: list[str], full: bool) -> float:
    model.predict_proba(texts[:128], full=True)
    model.predict_proba(texts[:128])
    return len(texts) / min(
        timed(model.predict_proba, texts, full) for _ in range(1 if full else 2)
    )


def timed(work, *arguments) -> float:
    started = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - started


def send_together(port: int, texts: list[str]) -> None:
    url, headers = f"http://127.0.0.1:{port}/v1/classify", {"Authorization": f"Bearer {KEY}"}
    body = {"texts": texts}
    httpx2.post(url, json=body, headers=headers, timeout=600, trust_env=False).raise_for_status()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("data")
    parser.add_argument("--infinity", help="the path of its infinity_emb program")
    parser.add_argument("--engine", choices=["optimum", "torch"], default="optimum")
    parser.add_argument("--seconds", type=float, default=15)
    parser.add_argument("--rows", type=int, help="Take only the first texts.")
    parser.add_argument("--only", choices=["laptop", "cluster"])
    arguments = parser.parse_args()
    model, texts = emoray.load(arguments.model, "cpu"), texts_of(arguments.data)[: arguments.rows]
    rows, peer = [], None

    def both_loads(port: int, path: str, bodies: Bodies, seconds: float, warm_up: float = 0):
        many = measure(port, path, bodies, texts, CLIENTS, seconds, warm_up)
        return many, measure(port, path, bodies, texts, 1, seconds / 3, warm_up)

    def figures(many, alone) -> list[str]:
        latencies = many.slow_ms, alone.median_ms, alone.slow_ms
        return [f"{many.per_second:.0f}", *(f"{each:.1f}" for each in latencies)]

    if arguments.infinity:
        with infinity(arguments.infinity, model, arguments.engine) as port:

            def each_member(text: str) -> list[dict]:
                return [{"model": name, "input": [text]} for name in model.ensemble.members]

            # Its batches take seconds, so it needs longer for a steady figure.
            peer = both_loads(port, "/classify", each_member, 2 * arguments.seconds, warm_up=3)
        rows.append(["Infinity", *figures(*peer), "", "", "", ""])
    for full in False, True:
        library = library_speed(model, texts, full)
        print(f"The library, with full={full}: {library:.0f} texts/s")
        for start in laptop, cluster:
            if arguments.only not in (None, start.__name__):
                continue
            with start(model, full) as port:
                many, alone = both_loads(
                    port, "/v1/classify", lambda text: [{"texts": [text]}], arguments.seconds
                )
                together = len(texts) / timed(send_together, port, texts)
            against_peer = ["", ""]
            if peer:
                ratios = many.per_second / peer[0].per_second, peer[1].median_ms / alone.median_ms
                against_peer = [f"{ratio:.1f}x" for ratio in ratios]
            shares = (f"{speed / library:.0%}" for speed in (many.per_second, together))
            name = start.__name__ + ", full" * full
            rows.append([name, *figures(many, alone), *against_peer, *shares])
    header = [
        *("Server", f"{CLIENTS} clients: req/s", "p99 ms", "One client: median ms", "p99 ms"),
        *("Req/s against Infinity", "Median against Infinity"),
        *("Share of the library's texts/s", "With all texts in one request"),
    ]
    print_table(header, rows)


if __name__ == "__main__":
    main()
