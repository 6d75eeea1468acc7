"""Tiny random models, and texts that they can learn in seconds."""

import csv
import random

import numpy as np

from emoray.config.loading import load_config
from emoray.data.dataset import Dataset, Split
from emoray.runs.jobs import member_job
from emoray.tasks import MULTI_LABEL, SINGLE_LABEL

CUES = {
    "anger": ["furious", "livid", "outraged"],
    "joy": ["happy", "delighted", "thrilled"],
    "sadness": ["gloomy", "tearful", "lonely"],
}
FILLERS = ["i", "am", "so", "today", "the", "train", "was", "late", "and", "we", "feel", "a"]
LABELS = list(CUES)
WORDS = FILLERS + [cue for cues in CUES.values() for cue in cues]

_SIZES = {
    "hidden_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "intermediate_size": 48,
    "max_position_embeddings": 130,
}
_DEBERTA_V3 = {
    "relative_attention": True,
    "share_att_key": True,
    "position_buckets": 16,
    "norm_rel_ebd": "layer_norm",
    "pos_att_type": ["p2c", "c2p"],
    "position_biased_input": False,
    "pooler_hidden_size": 32,
}
FAST_FAMILIES = {
    "bert": ("bert", _SIZES),
    "mbert": ("bert", {**_SIZES, "vocab_size": 500, "directionality": "bidi"}),
    "roberta": ("roberta", {**_SIZES, "type_vocab_size": 1}),
    "xlm-r": ("xlm-roberta", {**_SIZES, "type_vocab_size": 1}),
    "distilbert": ("distilbert", {"dim": 32, "n_layers": 2, "n_heads": 4, "hidden_dim": 48}),
    "electra": ("electra", {**_SIZES, "embedding_size": 16}),
    "mpnet": ("mpnet", _SIZES),
    "deberta-v3": ("deberta-v2", {**_SIZES, **_DEBERTA_V3}),
}
OTHER_FAMILIES = {
    "albert": ("albert", {**_SIZES, "embedding_size": 16}),
    "deberta-absolute": ("deberta-v2", {**_SIZES, "pooler_hidden_size": 32}),
}
FAMILIES = FAST_FAMILIES | OTHER_FAMILIES


def tokenizer(**special):
    import tokenizers
    from transformers import PreTrainedTokenizerFast

    vocabulary = {word: at for at, word in enumerate(["<s>", "<pad>", "</s>", "<unk>", *WORDS])}
    backend = tokenizers.Tokenizer(tokenizers.models.WordLevel(vocabulary, "<unk>"))
    backend.normalizer = tokenizers.normalizers.Lowercase()
    backend.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    backend.post_processor = tokenizers.processors.TemplateProcessing(
        single="<s> $A </s>", special_tokens=[("<s>", 0), ("</s>", 2)]
    )
    names = {"bos_token": "<s>", "eos_token": "</s>", "unk_token": "<unk>", "pad_token": "<pad>"}
    return PreTrainedTokenizerFast(tokenizer_object=backend, **{**names, **special})


def encoder_config(family, **changes):
    from transformers import AutoConfig

    model_type, sizes = FAMILIES[family]
    settings = {"vocab_size": len(WORDS) + 4, "pad_token_id": 1, **sizes, **changes}
    return AutoConfig.for_model(model_type, **settings)


def save_encoder(folder, family="bert", dtype=None):
    """Write a base model with no head, as the hub holds them."""
    import torch
    from transformers import AutoModel

    torch.manual_seed(0)
    model = AutoModel.from_config(encoder_config(family, initializer_range=0.1))
    model.to(dtype).save_pretrained(folder)
    tokenizer().save_pretrained(folder)
    return str(folder)


def rows(count, multi_label=False, seed=0):
    """Different texts, each with its list of labels."""
    chance, made = random.Random(seed), {}
    while len(made) < count:
        labels = sorted(chance.sample(LABELS, chance.choice([0, 1, 1, 2]) if multi_label else 1))
        words = chance.choices(FILLERS, k=chance.randint(2, 9))
        words += [chance.choice(CUES[label]) for label in labels]
        chance.shuffle(words)
        made[" ".join(words)] = labels
    return list(made.items())


def write_csv(path, count=300, multi_label=False, seed=0):
    with path.open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["text", *LABELS] if multi_label else ["text", "label"])
        for text, labels in rows(count, multi_label, seed):
            table.writerow([text, *([int(n in labels) for n in LABELS] if multi_label else labels)])
    return str(path)


def dataset(train=200, held_out=50, multi_label=False):
    """With nothing held out, a run cross-validates."""
    made = rows(train + 2 * held_out, multi_label)
    whole = Split(
        [text for text, _ in made], np.array([[n in own for n in LABELS] for _, own in made])
    )
    parts = np.split(np.arange(len(whole)), [train, train + held_out])
    return Dataset(MULTI_LABEL if multi_label else SINGLE_LABEL, LABELS, *map(whole.take, parts))


def job(model, data=None, **settings):
    """One member's job. Its arithmetic is the same on every processor."""
    training = {"epochs": 6, "batch_size": 16, "precision": "fp32", **settings}
    config = load_config("quick", {"training": training}, members=[model])
    return member_job(data or dataset(), config.members[0], config.seed)
