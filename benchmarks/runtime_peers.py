"""A model's encoders in other runtimes, each with the batches and threads that suit it best."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import torch
from onnx_graphs import fused_int8_graph, plain_graph

from emoray.hub import quiet_transformers
from emoray.networks.batches import under_budget
from emoray.networks.neural import half_precision

type Inputs = dict[str, np.ndarray]
type Run = Callable[[Inputs], np.ndarray]
type Score = Callable[[list[str]], np.ndarray]

CORES = torch.get_num_threads()
TOKEN_BUDGETS = 256, 1024
TRIAL_TEXTS = 128


def onnx_runtime(member: Path, cache: Path, streams: int, examples: list[Inputs]) -> Run:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = CORES // streams
    # Idle sessions' threads would spin, and slow whatever is timed next.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    session = onnxruntime.InferenceSession(fused_int8_graph(member, cache), options)
    return lambda inputs: session.run(None, inputs)[0]


def open_vino(
    precision: str, member: Path, cache: Path, streams: int, examples: list[Inputs]
) -> Run:
    import openvino

    core, file = openvino.Core(), plain_graph(member, cache)
    if precision == "int8":
        if not (rounded := cache / "int8.xml").exists():
            import nncf

            kind, data = nncf.ModelType.TRANSFORMER, nncf.Dataset(examples)
            openvino.save_model(
                nncf.quantize(core.read_model(file), data, model_type=kind), rounded
            )
        file = rounded
    settings = {"NUM_STREAMS": str(streams), "INFERENCE_NUM_THREADS": CORES}
    if precision != "int8":
        settings["INFERENCE_PRECISION_HINT"] = precision
    compiled = core.compile_model(file, "CPU", settings)
    idle = [compiled.create_infer_request() for _ in range(streams)]

    def run(inputs: Inputs) -> np.ndarray:
        request = idle.pop()
        logits = request.infer(inputs)[0]
        idle.append(request)
        return logits

    return run


_FLOAT = "bf16" if half_precision(torch.device("cpu")) else "f32"
RUNTIMES = {
    "ONNX Runtime int8, fused": onnx_runtime,
    f"OpenVINO {_FLOAT}": partial(open_vino, _FLOAT),
    "OpenVINO int8": partial(open_vino, "int8"),
}


def tuned(runtime: str, member: Path, cache: Path, texts: list[str]) -> Score:
    """Try batches side by side and one at a time, in two sizes, and keep the fastest."""
    tokenizer = quiet_transformers().AutoTokenizer.from_pretrained(member)

    def batches(texts: list[str], budget: int) -> tuple[list[Inputs], np.ndarray]:
        ids = tokenizer(texts, truncation=True)["input_ids"]
        parts = under_budget(ids, budget)
        padded = [_padded([ids[row] for row in rows], tokenizer.pad_token_id) for rows in parts]
        return padded, np.concatenate(parts).argsort()

    def score(run: Run, streams: int, budget: int, texts: list[str]) -> np.ndarray:
        inputs, order = batches(texts, budget)
        with ThreadPoolExecutor(streams) as pool:
            return np.concatenate(list(pool.map(run, inputs)))[order]

    # Neighbours in length, as the batches of a whole file are.
    trial = sorted(texts, key=len)[len(texts) // 2 :][:TRIAL_TEXTS]

    def seconds(candidate: Score) -> float:
        candidate(trial[:32])
        started = time.perf_counter()
        candidate(trial)
        return time.perf_counter() - started

    def candidates() -> Iterator[Score]:
        examples = batches(texts[:TRIAL_TEXTS], min(TOKEN_BUDGETS))[0]
        runs = {n: RUNTIMES[runtime](member, cache, n, examples) for n in {1, CORES}}
        for streams, budget in product(runs, TOKEN_BUDGETS):
            yield partial(score, runs[streams], streams, budget)

    cache.mkdir(parents=True, exist_ok=True)
    return min(candidates(), key=seconds)


def _padded(rows: list[list[int]], pad_id: int) -> Inputs:
    lengths = np.array(list(map(len, rows)))
    mask = np.arange(lengths.max()) < lengths[:, None]
    ids = np.full(mask.shape, pad_id)
    ids[mask] = np.concatenate(rows)
    return {"input_ids": ids, "attention_mask": mask.astype(np.int64)}
