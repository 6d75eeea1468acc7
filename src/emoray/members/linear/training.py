"""Fitting the linear member: logistic regression on TF-IDF."""

import time
import warnings
from collections import deque
from pathlib import Path

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from emoray.members.linear.scoring import BUCKET_COUNT, LinearMember, count_ngrams, tf_idf
from emoray.tasks import Flags, Floats
from emoray.training.job import Job
from emoray.training.probe import Head, Probe
from emoray.training.result import Fitted
from emoray.training.worker import Progress, Worker

_MOST_FEATURES = 200_000
_MOST_WEIGHTS = 20_000_000
_MOST_ROWS_FOR_A_PROBE = 3_000
"""Its work grows with the cube of the rows."""
_INVERSE_REGULARISATION = 3.0
_CERTAIN_LOGIT = 10.0


def fit(job: Job, folder: Path, worker: Worker) -> Fitted:
    started, labels, logits = time.monotonic(), len(job.labels), {}
    few_rows = job.is_cross_validated or len(job.train) <= _MOST_ROWS_FOR_A_PROBE
    texts = [*job.train.texts, *(job.label_phrases if few_rows else ())]
    buckets, idf, features, ngrams = _features(texts, min(_MOST_FEATURES, _MOST_WEIGHTS // labels))
    if few_rows:
        worker.show(Progress("training", 0, labels))
        head, out_of_fold = _as_a_probe(job, features)
        logits = {"validation": out_of_fold} if job.is_cross_validated else {}
    else:
        head = _label_by_label(job, features, worker)
    LinearMember(buckets, idf, head.weights, head.bias).save(folder)
    size, unknown = head.weights.size + head.bias.size, None
    if job.is_cross_validated:
        # Had a row been left out, only its n-grams that other rows have would be known.
        known = (features > 0) @ _is_shared(features).astype(np.float32)
        unknown = (1 - known / ngrams.clip(min=1))[: len(job.train), None]
    return Fitted(size, size, time.monotonic() - started, labels, [], logits, unknown)


def _is_shared(features: sparse.csr_matrix) -> Flags:
    return np.bincount(features.indices, minlength=features.shape[1]) > 1


def _as_a_probe(job: Job, features: sparse.csr_matrix) -> tuple[Head, Floats]:
    """Fit in the space that the rows and the label names span, which has far fewer dimensions."""
    rows = len(job.train)
    variances, axes = np.linalg.eigh((features @ features.T).toarray())
    kept = variances > 1e-5 * variances[-1]
    axes, lengths = axes[:, kept], np.sqrt(variances[kept])
    dense = axes * lengths
    probe = Probe.of(job, dense[:rows], dense[rows:])
    head = probe.head()
    # A new text loses its unknown n-grams before it gets unit length. A row that was left out
    # kept its own, so its logits were milder by this much, and it is those that were calibrated.
    squares, shared = features[:rows].power(2), _is_shared(features)
    milder = np.sqrt((squares @ shared).sum() / squares.sum()) or 1.0
    usual = dense[:rows].mean(axis=0) @ head.weights
    weights = features.T @ (axes / lengths @ head.weights) * milder
    bias = head.bias + (1 - milder) * usual
    return Head(np.ascontiguousarray(weights, np.float32), bias), probe.out_of_fold()


def _label_by_label(job: Job, features: sparse.csr_matrix, worker: Worker) -> Head:
    labels = len(job.labels)
    head = Head(np.zeros((features.shape[1], labels), np.float32), np.zeros(labels, np.float32))
    for label, flags in enumerate(job.train.targets.T):
        worker.show(Progress("training", label, labels))
        if flags.all() or not flags.any():
            head.bias[label] = _CERTAIN_LOGIT if flags.all() else -_CERTAIN_LOGIT
            continue
        regression = LogisticRegression(
            alpha=1 / _INVERSE_REGULARISATION,
            solver="lbfgs",
            class_weight={True: ((~flags).sum() / flags.sum()) ** job.member.class_weight_power},
        )
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            regression.fit(features, flags)
        head.weights[:, label], head.bias[label] = regression.coef_[0], regression.intercept_[0]
    return head


def _features(
    texts: list[str], most: int
) -> tuple[np.ndarray, Floats, sparse.csr_matrix, np.ndarray]:
    """The commonest n-grams' buckets, their inverse document frequencies, [text, feature], and
    the number of distinct n-grams in each text."""
    chunks, texts_with = deque(count_ngrams(texts)), np.zeros(BUCKET_COUNT, np.int64)
    for counts in chunks:
        np.add.at(texts_with, counts.indices, 1)
    commonest = np.argsort(-texts_with, kind="stable")[:most]
    buckets = np.sort(commonest[texts_with[commonest] > 0]).astype(np.int32)
    idf = (np.log((1 + len(texts)) / (1 + texts_with[buckets])) + 1).astype(np.float32)
    ngrams = np.concatenate([np.diff(counts.indptr) for counts in chunks])
    # Each chunk's counts are freed as its features are made.
    features = [tf_idf(chunks.popleft(), buckets, idf) for _ in range(len(chunks))]
    return buckets, idf, sparse.vstack(features, format="csr"), ngrams
