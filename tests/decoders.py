"""Tiny random language models, of the five architectures that the baselines default to."""

from dataclasses import replace

from tests import tiny

_SIZES = {
    "hidden_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "max_position_embeddings": 256,
}
_GATED = {**_SIZES, "intermediate_size": 48}
PAPER_FAMILIES = {
    "qwen2": {**_GATED, "num_key_value_heads": 4},
    "phi": _GATED,
    "llama": _GATED,
    "falcon": {**_SIZES, "multi_query": True, "parallel_attn": True, "bias": False},
    # The window is shorter than the longer texts.
    "mistral": {**_GATED, "num_key_value_heads": 2, "sliding_window": 8},
}
FAMILIES = {**PAPER_FAMILIES, "gpt2": _SIZES}


def tokenizer(pad):
    """Bytes, and a token for each word of `tiny`: Qwen's class insists on a byte-level one."""
    import tokenizers
    from transformers import PreTrainedTokenizerFast

    backend = tokenizers.ByteLevelBPETokenizer(add_prefix_space=False)
    words = [*tiny.WORDS, "joy", "anger", "Text", "Label"]
    special = ["<s>", "<pad>", "</s>"]
    corpus = [f"{word} {word}" for word in words]
    backend.train_from_iterator(corpus, 500, 1, show_progress=False, special_tokens=special)
    names = {"bos_token": "<s>", "eos_token": "</s>"} | ({"pad_token": "<pad>"} if pad else {})
    return PreTrainedTokenizerFast(tokenizer_object=backend._tokenizer, **names)


def decoder(family, pad=True, **changes):
    import torch
    from transformers import AutoConfig, AutoModelForCausalLM

    torch.manual_seed(0)
    ids = {"bos_token_id": 0, "eos_token_id": 2, "pad_token_id": 1 if pad else None}
    settings = {"vocab_size": 512, "initializer_range": 0.1, **ids, **FAMILIES[family], **changes}
    return AutoModelForCausalLM.from_config(AutoConfig.for_model(family, **settings)).eval()


def save_decoder(folder, family="llama", pad=True, **changes):
    decoder(family, pad, **changes).save_pretrained(folder)
    tokenizer(pad).save_pretrained(folder)
    return str(folder)


def dataset(**sizes):
    """The head reads the last token, so a random decoder learns sooner if that never varies."""
    data = tiny.dataset(**sizes)
    ended = {
        name: replace(split, texts=[f"{text} ." for text in split.texts])
        for name, split in data.splits.items()
    }
    return replace(data, **ended)


def lora_job(base, data=None, **settings):
    """Quick to learn, and the same on every processor."""
    settings = {"epochs": 3, "learning_rate": 0.01, "evaluations_per_epoch": 1, **settings}
    return tiny.job(f"lora:{base}", data or dataset(), **settings)


def stock_logits(adapter, texts):
    """What a user gets from an adapter with `peft` alone, as docs/baselines.md shows it."""
    import torch
    from peft import AutoPeftModelForSequenceClassification
    from transformers import AutoConfig, AutoTokenizer

    config = AutoConfig.from_pretrained(adapter)
    model = AutoPeftModelForSequenceClassification.from_pretrained(
        str(adapter), id2label=config.id2label, pad_token_id=config.pad_token_id
    )
    batch = AutoTokenizer.from_pretrained(adapter)(texts, padding=True, return_tensors="pt")
    with torch.no_grad():
        return model(batch["input_ids"], batch["attention_mask"]).logits.numpy()
