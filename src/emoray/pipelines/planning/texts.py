"""The language and the length of a data set's texts, judged on a sample."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import chardet
import numpy as np
import tokenizers

from emoray.networks.base_model import find_base_model

_SAMPLE = 400
_TEXTS_PER_VERDICT = 4
"""One short text is too little to tell a language by."""
_LEAST_ENGLISH = 0.85
_BYTES_PER_TOKEN = 4.4
_LONG = 128
"""Tokens."""


@dataclass(frozen=True)
class TextProfile:
    sample: list[str]
    is_english: bool
    tokens_per_text: float
    """A guess that needs no tokenizer."""

    @classmethod
    def of(cls, texts: Sequence[str]) -> TextProfile:
        rows = np.linspace(0, len(texts) - 1, min(len(texts), _SAMPLE)).astype(int)
        sample = [texts[row] for row in rows]
        encoded = [text.encode(errors="replace") for text in sample]
        groups = (
            " ".join(text[:200] for text in sample[first : first + _TEXTS_PER_VERDICT])
            for first in range(0, len(sample), _TEXTS_PER_VERDICT)
        )
        found = [chardet.detect(group.encode(errors="replace"))["language"] for group in groups]
        english = sum(language in ("en", None) for language in found) / len(found)
        size = sum(map(len, encoded)) / len(encoded)
        return cls(sample, english >= _LEAST_ENGLISH, size / _BYTES_PER_TOKEN + 2)

    def tokenized_by(self, model: str) -> TextProfile:
        """With a count of tokens in place of the guess, if the model has a fast tokenizer."""
        if (file := find_base_model(model).file("tokenizer.json")) is None:
            return self
        tokenizer = tokenizers.Tokenizer.from_file(str(file))
        tokenizer.no_padding()
        tokenizer.no_truncation()
        tokens = sum(map(len, tokenizer.encode_batch_fast(self.sample)))
        return replace(self, tokens_per_text=tokens / len(self.sample))

    @property
    def is_long(self) -> bool:
        return self.tokens_per_text > _LONG
