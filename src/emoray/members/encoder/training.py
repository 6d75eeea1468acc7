"""Fine-tuning an encoder, on a training split or fold by fold."""

import tempfile
import time
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from emoray.evaluation.records import CurvePoint
from emoray.members.encoder.classifier import EncoderClassifier
from emoray.members.encoder.mean_pooling import HEAD
from emoray.tasks import Floats
from emoray.training.cross_validation import FoldWorker, folds_of
from emoray.training.engine import TorchEngine
from emoray.training.job import Job
from emoray.training.loop import SHORTEST_SECONDS_BETWEEN_CHECKPOINTS, Loop
from emoray.training.probe import ROWS_FOR_A_FIRST_HEAD, Head, Probe, sample_rows
from emoray.training.result import Fitted
from emoray.training.worker import Worker

_SHARPNESS = 0.4
"""The probe is already sure of the rows that it learnt. A milder head has more left to teach."""
_FOLDS_FILE = "folds.pt"


def fit(job: Job, folder: Path, worker: Worker) -> Fitted:
    encoder = EncoderClassifier(job, job.member.head == "probe", worker.device)
    fitted = (_fit_folds if job.is_cross_validated else _fit_once)(job, encoder, worker)
    if worker.rank == 0:
        encoder.save(folder)
    return fitted


def _fit_once(job: Job, encoder: EncoderClassifier, worker: Worker) -> Fitted:
    if encoder.has_probe and not worker.resume_from:
        sample = replace(job, train=job.train.take(sample_rows(job, ROWS_FOR_A_FIRST_HEAD)))
        features, names = map(encoder.embed, (sample.train.texts, job.label_phrases))
        encoder.set_head(_first_head(sample, features, names))
    history = _loop(job, encoder, worker).run()
    return Fitted(*_sizes(encoder), history.seconds, history.step, history.curve)


@dataclass
class _FoldsDone:
    logits: Tensor
    features: Tensor
    mean_weights: dict[str, Tensor]
    curve: list[dict[str, Any]] = field(default_factory=list)
    count: int = 0
    steps: int = 0
    seconds: float = 0.0


def _fit_folds(job: Job, encoder: EncoderClassifier, worker: Worker) -> Fitted:
    """Merge the folds' weights into a member that has learnt from all rows, with no further fit.

    Fits that start from the same weights stay close enough to be averaged (Wortsman et al. 2022).
    """
    trained = {name: w for name, w in encoder.network.named_parameters() if w.requires_grad}
    first = {name: weight.detach().clone() for name, weight in trained.items()}
    done = _FoldsDone(torch.zeros(job.train.targets.shape), torch.zeros(0), {})
    if worker.resume_from:
        done = _FoldsDone(**torch.load(worker.resume_from / _FOLDS_FILE, weights_only=True))
    started, saved_at, folds = time.monotonic() - done.seconds, done.seconds, job.member.cv_folds
    if encoder.has_probe:
        features, names = map(encoder.embed, (job.train.texts, job.label_phrases))

    for left_out, fold in list(folds_of(job))[done.count :]:
        encoder.network.load_state_dict(first, strict=False)
        if encoder.has_probe:
            encoder.set_head(_first_head(fold, features[~left_out], names))
        loop = _loop(fold, encoder, FoldWorker.of(worker, done.count, folds))
        history = loop.run()
        logits, unseen = map(torch.tensor, encoder.read(fold.validation.texts))
        if not done.count:
            done.features = torch.zeros(len(job.train), unseen.shape[1])
        done.logits[left_out], done.features[left_out] = logits, unseen
        for name, weight in trained.items():
            done.mean_weights[name] = done.mean_weights.get(name, 0) + weight.detach().cpu() / folds
        done.curve = done.curve or [point.model_dump() for point in history.curve]
        done.count, done.steps = done.count + 1, done.steps + history.step
        done.seconds = loop.shared_clock(time.monotonic() - started)
        wait = min(job.member.checkpoint_seconds, SHORTEST_SECONDS_BETWEEN_CHECKPOINTS)
        if done.count < folds and done.seconds - saved_at >= wait:
            _checkpoint(done, worker)
            saved_at = done.seconds

    # Each row is in all folds but one, so the mean holds that much less of what it taught.
    for name, weight in done.mean_weights.items():
        if HEAD not in name:
            weight += (weight - first[name].cpu()) / (folds - 1)
    encoder.network.load_state_dict(done.mean_weights, strict=False)
    curve = [CurvePoint(**point) for point in done.curve]
    held_out = {"validation": done.logits.numpy()}, done.features.numpy()
    return Fitted(*_sizes(encoder), done.seconds, done.steps, curve, *held_out)


def _first_head(job: Job, features: Floats, names: Floats) -> Head:
    head = Probe.of(job, features, names).head()
    usual = features.mean(axis=0) @ head.weights
    return Head(_SHARPNESS * head.weights, head.bias + (1 - _SHARPNESS) * usual)


def _loop(job: Job, encoder: EncoderClassifier, worker: Worker) -> Loop:
    engine = TorchEngine(encoder.network, job.member, worker)
    return Loop(job, encoder.network, encoder.tokenizer, engine, worker)


def _checkpoint(done: _FoldsDone, worker: Worker) -> None:
    with tempfile.TemporaryDirectory() as name:
        if worker.rank == 0:
            torch.save(vars(done), Path(name, _FOLDS_FILE))
        worker.keep_checkpoint(Path(name))


def _sizes(encoder: EncoderClassifier) -> tuple[int, int]:
    return encoder.model.num_parameters(), encoder.model.num_parameters(only_trainable=True)
