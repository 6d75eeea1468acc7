"""A base model with a new head, cut and set up as a job says."""

from typing import Any

import torch

from emoray.networks.base_model import MEAN_POOLED
from emoray.networks.loading import open_pretrained
from emoray.networks.windows import POOLING, POOLING_SETTING
from emoray.training.job import Job


def open_classifier(job: Job, dtype: torch.dtype, **options: Any) -> tuple[Any, Any]:
    """Load the job's base model with a new head, and its tokenizer."""
    assert job.base is not None
    torch.manual_seed(job.seed)
    tokenizer = open_pretrained("AutoTokenizer", job.base)
    config = open_pretrained("AutoConfig", job.base)
    _adapt(job, config, tokenizer)
    options |= {"config": config, "dtype": dtype, "new_head": True}
    model = open_pretrained("AutoModelForSequenceClassification", job.base, **options)
    if job.base.config.get(MEAN_POOLED):
        _forget_head(model)
    _start_from_label_shares(job, model)
    return model, tokenizer


def _forget_head(model: Any) -> None:
    """A member's head that stands for a probe has weights of a size that cannot be trained."""
    *_, hidden, last = (module for module in model.modules() if isinstance(module, torch.nn.Linear))
    hidden.reset_parameters()
    last.reset_parameters()


def _start_from_label_shares(job: Job, model: Any) -> None:
    """Else the first steps go to learning that most labels are rare, and spoil the features."""
    head = [module for module in model.modules() if isinstance(module, torch.nn.Linear)][-1]
    if head.bias is not None and head.bias.shape == (len(job.labels),):
        shares = (job.train.targets.sum(axis=0) + 1) / (len(job.train) + 2)
        head.bias.data.copy_(torch.from_numpy(job.task.to_logits(shares)))


def _adapt(job: Job, config: Any, tokenizer: Any) -> None:
    member = job.member
    config.id2label = dict(enumerate(job.labels))
    config.label2id = {label: index for index, label in enumerate(job.labels)}
    config.problem_type = job.task.problem_type
    setattr(config, POOLING_SETTING, POOLING)
    if vars(config).pop(MEAN_POOLED, False) or member.layers:
        config.num_hidden_layers = job.layers
        if getattr(config, "layer_types", None):
            config.layer_types = config.layer_types[: job.layers]
    if member.dropout is not None:
        for name, value in config.to_dict().items():
            if ("dropout" in name or name.endswith("pdrop")) and isinstance(value, float):
                setattr(config, name, member.dropout)

    # An existing token serves as padding, so that the vocabulary keeps its size.
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token or tokenizer.unk_token
    tokenizer.padding_side = "right"
    if getattr(config, "pad_token_id", None) is None:
        config.pad_token_id = tokenizer.pad_token_id
    # RoBERTa and its kin spend two positions on padding.
    positions = getattr(config, "max_position_embeddings", 0) - 2
    limits = member.max_length, tokenizer.model_max_length, positions
    tokenizer.model_max_length = min(limit for limit in limits if limit > 0)
