"""Architectures at their real size with random weights, and texts for them, with no download."""

from itertools import product
from pathlib import Path

import numpy as np
import tokenizers
import torch

from emoray.data.dataset import Dataset, Split
from emoray.hub import quiet_transformers
from emoray.tasks import SINGLE_LABEL

LABELS = ["a", "b", "c", "d"]
WORDS = list(map("".join, product("bdfgklmnprst", "aeiou", "bdlmnrs", "aeio")))


def _sizes(width: int, layers: int, heads: int, inner: int, vocabulary: int, **more) -> dict:
    return {
        "hidden_size": width,
        "num_hidden_layers": layers,
        "num_attention_heads": heads,
        "intermediate_size": inner,
        "vocab_size": vocabulary,
        **more,
    }


ARCHITECTURES = {
    "minilm": ("bert", _sizes(384, 6, 12, 1536, 30_522)),
    "bert-base": ("bert", _sizes(768, 12, 12, 3072, 30_522)),
    "small-llama": ("llama", _sizes(256, 4, 4, 768, 4_000)),
    "qwen1.5-1.8b": ("qwen2", _sizes(2048, 24, 16, 5504, 151_936, num_key_value_heads=16)),
    "mistral-7b": ("mistral", _sizes(4096, 32, 32, 14_336, 32_000, num_key_value_heads=8)),
}


def save_model(name: str, folder: Path, device: str = "cpu") -> str:
    """Decoders are in bf16, as they are published."""
    transformers, (family, sizes) = quiet_transformers(), ARCHITECTURES[name]
    config = transformers.AutoConfig.for_model(family, **sizes, pad_token_id=1)
    torch.manual_seed(0)
    with torch.device(device):
        if family == "bert":
            model = transformers.AutoModel.from_config(config)
        else:
            model = transformers.AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16)
    model.save_pretrained(folder / name, max_shard_size="2GB")
    _tokenizer().save_pretrained(folder / name)
    del model
    torch.cuda.empty_cache()
    return str(folder / name)


def _tokenizer():
    """A token for each word. Qwen's class insists on a byte-level one."""
    backend = tokenizers.ByteLevelBPETokenizer()
    corpus = [f"{word} {word}" for word in WORDS]
    special = ["<s>", "<pad>", "</s>"]
    backend.train_from_iterator(corpus, 4_000, 1, show_progress=False, special_tokens=special)
    return quiet_transformers().PreTrainedTokenizerFast(
        tokenizer_object=backend._tokenizer, bos_token="<s>", pad_token="<pad>", eos_token="</s>"
    )


def dataset(train: int, held_out: int) -> Dataset:
    """As long as tweets. A text's label is told by the word that every third of its words is."""
    random = np.random.default_rng(0)

    def split(rows: int) -> Split:
        labels, texts = random.integers(len(LABELS), size=rows), []
        for label, length in zip(labels, random.lognormal(3, 0.5, rows).clip(4, 100), strict=True):
            words = random.integers(len(LABELS), len(WORDS), int(length))
            words[::-3] = label
            texts.append(" ".join(WORDS[word] for word in words))
        return Split(texts, np.eye(len(LABELS), dtype=bool)[labels])

    return Dataset(SINGLE_LABEL, LABELS, split(train), split(held_out), split(held_out))
