"""Scoring rows on Ray Data, over a pool of actors that each hold the whole model."""

import json
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, redirect_stderr
from functools import cached_property
from pathlib import Path
from typing import Any

import pyarrow as pa
import ray
import ray.data

from emoray.cluster.credentials import borrow_credentials
from emoray.cluster.hardware import Hardware, cluster_nodes
from emoray.cluster.remote_folder import RemoteFolder, offer_folder
from emoray.cluster.session import ray_session
from emoray.errors import UserError
from emoray.member_kinds import GIGABYTE, member_kind
from emoray.model.batch import Rows, Scored
from emoray.model.manifest import MEMBERS_FOLDER, model_files
from emoray.model.model import Model
from emoray.model.question import Question
from emoray.networks.base_model import BaseModel, base_files, fingerprint

# A CPU keeps each fp32 weight twice: as it is stored, and packed for its matrix library.
_BYTES_PER_PARAMETER = 8
_CHUNK = pa.schema([("number", pa.int64()), ("texts", pa.list_(pa.large_string()))])


@contextmanager
def score_on_ray(
    model: Model,
    chunks: Iterable[Rows],
    question: Question,
    address: str,
    log_file: Path,
    device: str | None,
) -> Iterator[Scored]:
    """The driver alone reads and writes files, so nodes need no shared disk."""
    with (
        ray_session(address, log_file),
        _core_errors_to(log_file),
        closing(_scored(model, chunks, question, device)) as scored,
    ):
        yield scored


@contextmanager
def _core_errors_to(log_file: Path) -> Iterator[None]:
    """Ray's C++ core calls the way that Ray Data starts actors an error, on descriptor 2."""
    with log_file.open("ab") as log, os.fdopen(os.dup(2), "w", buffering=1) as terminal:
        os.dup2(log.fileno(), 2)
        try:
            with redirect_stderr(terminal if sys.stderr is sys.__stderr__ else sys.stderr):
                yield
        finally:
            os.dup2(terminal.fileno(), 2)


def _scored(model: Model, chunks: Iterable[Rows], question: Question, device: str | None) -> Scored:
    # The rows wait in the object store, which spills to disk. Only their texts go to other nodes.
    waiting, blocks = {}, []
    for number, rows in enumerate(chunks):
        waiting[number] = ray.put(rows)
        blocks.append(ray.put(pa.table([[number], [rows.texts]], schema=_CHUNK)))
    nodes = cluster_nodes()
    each = actor_size(model, nodes, device)
    most = min(len(blocks), sum(node.holds(each) for node in nodes))
    at_once = min(most, sum(node.holds(each) for node in nodes if node.running))

    bases = [
        (base, offer_folder(folder, base_files(folder))) for base, folder in local_bases(model)
    ]
    folder = offer_folder(model.folder, model_files(model.folder))
    context = ray.data.DataContext.get_current().copy()
    context.execution_options.preserve_order = True
    context.enable_progress_bars = False
    with ray.data.DataContext.current(context):
        answers = ray.data.from_arrow_refs(blocks).map_batches(
            _Scorer,
            fn_constructor_args=(folder, bases, question, bool(each.gpus), model.precision),
            batch_size=1,
            batch_format="pyarrow",
            compute=ray.data.ActorPoolStrategy(max_size=most, initial_size=max(at_once, 1)),
            num_cpus=each.cpus,
            num_gpus=each.gpus,
            memory=each.memory,
        )
    for row in answers.iter_rows():
        if row["mistake"]:
            raise UserError(row["mistake"])
        yield ray.get(waiting.pop(row["number"])), json.loads(row["predictions"])


def local_bases(model: Model) -> Iterator[tuple[BaseModel, Path]]:
    """The LoRA members' base models that this machine has as folders, which a node may lack."""
    for name in model.member_names:
        if not member_kind(model.manifest.member(name).kind).scores_with_base_model:
            continue
        base = BaseModel.of_adapter(model.folder / MEMBERS_FOLDER / name)
        folder = Path(base.loading["pretrained_model_name_or_path"])
        # A node trusts the copy that it is sent. With none, it says what is wrong.
        if base.is_local and fingerprint(folder) == base.revision:
            yield base, folder


def actor_size(model: Model, nodes: Sequence[Hardware], device: str | None = None) -> Hardware:
    """A GPU each where the cluster has them, and otherwise a core each."""
    if not nodes:
        raise UserError("No node of this Ray cluster has a CPU to offer. Add a worker node.")
    has_gpus = device != "cpu" and any(node.gpus for node in nodes)
    if device == "cuda" and not has_gpus:
        raise UserError("No node of this Ray cluster has a GPU. Leave out --device.")
    members = [model.manifest.member(name) for name in model.member_names]
    on_gpus = has_gpus and any(member_kind(member.kind).uses_gpu for member in members)
    memory = GIGABYTE + _BYTES_PER_PARAMETER * sum(member.parameters for member in members)
    # The estimate only limits how many share a node; it is too rough to refuse by.
    room = max(node.memory / max(node.gpus, 1) for node in nodes if node.gpus or not on_gpus)
    return Hardware(cpus=1, gpus=int(on_gpus), memory=int(min(memory, room)))


class _Scorer:
    """A row that comes in or goes out stands for a whole chunk."""

    def __init__(
        self,
        folder: RemoteFolder,
        bases: list[tuple[BaseModel, RemoteFolder]],
        question: Question,
        has_gpu: bool,
        precision: str,
    ) -> None:
        self._folder, self._bases, self._question, self._has_gpu = folder, bases, question, has_gpu
        self._precision = precision

    @cached_property
    def _model(self) -> Model:
        borrow_credentials("HF")  # A LoRA member's base model may be gated.
        for base, files in self._bases:
            files.open(base.shipped_copy)
        return Model(self._folder.open(), None if self._has_gpu else "cpu", self._precision)

    def __call__(self, chunks: pa.Table) -> pa.Table:
        return pa.Table.from_pylist([self._answer(**chunk) for chunk in chunks.to_pylist()])

    def _answer(self, number: int, texts: list[str]) -> dict[str, Any]:
        try:
            predictions = self._model.answer(texts, self._question)
        except UserError as error:
            # Raised here, it would reach the user wrapped in Ray's tracebacks.
            return {"number": number, "predictions": "", "mistake": str(error)}
        return {"number": number, "predictions": json.dumps(predictions), "mistake": ""}
