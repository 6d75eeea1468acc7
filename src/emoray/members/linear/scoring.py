"""A linear model on TF-IDF of words and character n-grams.

N-grams are hashed, so that the saved member holds no vocabulary from the user's texts.
"""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file
from scipy import sparse
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.preprocessing import normalize

from emoray.chunks import by_characters
from emoray.member_kinds import Reading
from emoray.tasks import Floats

_FILE = "linear.safetensors"
_CHARACTERS_AT_ONCE = 400_000
# Saved members depend on these settings: changing one needs a new format version.
_BUCKETS = 2**20
_HASHERS = [
    HashingVectorizer(
        n_features=_BUCKETS, alternate_sign=False, norm=None, dtype=np.float32, **kind
    )
    for kind in (
        {"ngram_range": (1, 2), "token_pattern": r"\w+|[^\w\s]"},
        {"ngram_range": (2, 5), "analyzer": "char_wb"},
    )
]
BUCKET_COUNT = _BUCKETS * len(_HASHERS)


def count_ngrams(texts: Sequence[str]) -> Iterator[sparse.csr_matrix]:
    """[text, bucket] for each chunk of texts. Words have the first half of the buckets."""
    for part in by_characters(texts, _CHARACTERS_AT_ONCE, len(texts)):
        yield sparse.hstack([hasher.transform(texts[part]) for hasher in _HASHERS], format="csr")


def tf_idf(counts: sparse.csr_matrix, buckets: np.ndarray, idf: Floats) -> sparse.csr_matrix:
    """[text, feature], for the sorted `buckets` that are features. Each half has unit length."""
    features = np.searchsorted(buckets, counts.indices).clip(max=len(buckets) - 1)
    known = buckets[features] == counts.indices
    values = (1 + np.log(counts.data)) * idf[features] * known
    matrix = sparse.csr_matrix((values, features, counts.indptr), (counts.shape[0], len(buckets)))
    middle = int(np.searchsorted(buckets, _BUCKETS))
    halves = [half for half in (matrix[:, :middle], matrix[:, middle:]) if half.shape[1]]
    joined = sparse.hstack([normalize(half) for half in halves], format="csr")
    joined.eliminate_zeros()
    return joined


@dataclass(frozen=True)
class LinearMember:
    buckets: np.ndarray
    idf: Floats
    weights: Floats
    """[feature, label]"""
    bias: Floats

    def logits(self, texts: Sequence[str]) -> Floats:
        return self.read(texts).logits

    def read(self, texts: Sequence[str]) -> Reading:
        """Its one feature is the share of a text's n-grams that it does not know."""
        logits, unknown = [], []
        for counts in count_ngrams(texts):
            features = tf_idf(counts, self.buckets, self.idf)
            logits.append(features @ self.weights + self.bias)
            unknown.append(1 - np.diff(features.indptr) / np.diff(counts.indptr).clip(min=1))
        return Reading(np.concatenate(logits), np.concatenate(unknown)[:, None])

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True)
        save_file(asdict(self), folder / _FILE)


def load(folder: Path, device_name: str | None) -> LinearMember:
    return LinearMember(**load_file(folder / _FILE))
