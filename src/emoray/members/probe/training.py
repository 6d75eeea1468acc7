"""Fitting a probe, and finding what it would score with fewer rows."""

import time
from dataclasses import replace
from pathlib import Path

from emoray.errors import UserError
from emoray.members.encoder.classifier import EncoderClassifier
from emoray.tasks import Floats
from emoray.training.job import Job
from emoray.training.label_names import head_from_names
from emoray.training.probe import ROWS_FOR_A_MEMBER, Probe, sample_rows
from emoray.training.result import FEWER_ROWS, Fitted
from emoray.training.worker import Progress, Worker

_SHARES_OF_ROWS = 0.125, 0.25, 0.5, 1


def fit(job: Job, folder: Path, worker: Worker) -> Fitted:
    job = job.with_settings({"head": "probe"})
    encoder = EncoderClassifier(job, mean_pooled=True, device=worker.device)
    if not encoder.has_probe:
        raise UserError(f"{job.member.model} is no plain encoder. Leave out `probe:` to tune it.")
    started = time.monotonic()
    worker.show(Progress("training", 0, 1))
    if not job.is_cross_validated:
        job = replace(job, train=job.train.take(sample_rows(job, ROWS_FOR_A_MEMBER)))
    features, names = map(encoder.embed, (job.train.texts, job.label_phrases))
    if job.train.targets.any():
        probe = Probe.of(job, features, names)
        head, logits = probe.head(), _held_out_logits(job, probe, encoder)
    else:
        head = head_from_names(job.task, features, names)
        logits = {"validation": head.logits(features)}

    encoder.set_head(head)
    # The mean of the windows' logits is the logits of the mean of their features.
    encoder.save(folder, window_pooling="mean")
    trained, seconds = head.weights.size + head.bias.size, time.monotonic() - started
    unseen = features if job.is_cross_validated else None
    return Fitted(encoder.model.num_parameters(), trained, seconds, 1, [], logits, unseen)


def _held_out_logits(job: Job, probe: Probe, encoder: EncoderClassifier) -> dict[str, Floats]:
    if job.is_cross_validated:
        rows = len(job.train) * (1 - 1 / job.folds)
        by_share = {share: probe.out_of_fold(share) for share in _SHARES_OF_ROWS}
        logits = {"validation": by_share[1]}
    else:
        rows, held_out, logits = len(job.train), encoder.embed(job.validation.texts), {}
        by_share = {share: probe.head(share).logits(held_out) for share in _SHARES_OF_ROWS}
    return logits | {f"{FEWER_ROWS}{max(1, round(s * rows))}": own for s, own in by_share.items()}
