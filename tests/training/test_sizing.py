from dataclasses import replace

import pytest

from emoray.config.schema import MemberConfig
from emoray.errors import UserError
from emoray.member_kinds import Machines
from emoray.members.lora.sizing import choose_layout
from emoray.networks.base_model import BaseModel, count_parameters
from tests import decoders, tiny

GB = 2**30
_GATED = {"hidden_act": "silu", "tie_word_embeddings": False}
MISTRAL = _GATED | {
    "hidden_size": 4096,
    "intermediate_size": 14336,
    "num_hidden_layers": 32,
    "num_attention_heads": 32,
    "num_key_value_heads": 8,
    "vocab_size": 32000,
}
QWEN = _GATED | {
    "hidden_size": 2048,
    "intermediate_size": 5504,
    "num_hidden_layers": 24,
    "num_attention_heads": 16,
    "vocab_size": 151936,
}


def needs(job, machines):
    return job.kind.needs(job, machines)


def job(config, kind="lora", **settings):
    member = MemberConfig(name="large", model="maker/large", kind=kind, **settings)
    long = replace(tiny.dataset().train, texts=["four " * 60] * 200)
    base = BaseModel(member.model, "commit", False, config)
    return replace(tiny.job("linear"), member=member, base=base, train=long)


@pytest.mark.parametrize("family", decoders.PAPER_FAMILIES)
def test_parameters_are_counted_from_the_config(family):
    model = decoders.decoder(family)
    counted = count_parameters(BaseModel(family, "", True, model.config.to_dict()))
    assert counted == pytest.approx(model.num_parameters(), rel=0.03)


@pytest.mark.parametrize("family", ["gemma2", "gemma3", "qwen3_moe", "mixtral"])
def test_gated_nested_and_expert_models_are_counted_at_full_size(family):
    import torch
    from transformers import AutoConfig, AutoModelForCausalLM

    config = AutoConfig.for_model(family)
    with torch.device("meta"):
        model = AutoModelForCausalLM.from_config(config)
    counted = count_parameters(BaseModel(family, "", True, config.to_dict()))
    assert counted == pytest.approx(model.num_parameters(), rel=0.05)


@pytest.mark.parametrize(
    ("config", "gpus", "gigabytes", "workers", "stage", "offload", "checkpointing"),
    [
        (QWEN, 8, 80, 1, 2, False, False),
        (QWEN, 1, 12, 1, 2, False, True),
        (MISTRAL, 8, 80, 4, 2, False, False),
        (MISTRAL, 1, 24, 1, 2, False, True),
        (MISTRAL, 2, 15, 2, 3, False, True),
        (MISTRAL, 1, 15, 1, 3, True, True),
        (QWEN, 0, 0, 1, 2, False, False),
    ],
)
def test_the_layout_follows_the_model_and_the_gpus(
    config, gpus, gigabytes, workers, stage, offload, checkpointing
):
    machines = Machines(gpus, gigabytes * GB, 64 * GB)
    layout = choose_layout(job(config), machines)
    assert (layout.workers, layout.zero_stage, layout.offload) == (workers, stage, offload)
    assert layout.gradient_checkpointing == checkpointing
    assert needs(job(config), machines).workers == workers


def test_one_long_text_among_short_ones_counts_as_a_full_micro_batch():
    short, machines = (
        replace(job(MISTRAL), train=tiny.dataset().train),
        Machines(1, 40 * GB, 64 * GB),
    )
    train = replace(short.train, texts=["so " * 8000, *short.train.texts[1:]])
    assert not choose_layout(short, machines).gradient_checkpointing
    assert choose_layout(replace(short, train=train), machines).gradient_checkpointing


def test_the_users_choices_stand_or_are_refused():
    chosen = job(MISTRAL, workers=1, micro_batch_size=2, lora={"zero_stage": 3, "offload": True})
    layout = choose_layout(chosen, Machines(8, 80 * GB, 64 * GB))
    assert (layout.workers, layout.zero_stage, layout.offload) == (1, 3, True)
    assert layout.micro_batch_size == 2
    with pytest.raises(UserError, match=r"4 GPU.s. of 12 GB.*ZeRO stage"):
        needs(job(MISTRAL, lora={"zero_stage": 2}), Machines(4, 12 * GB, 64 * GB))


@pytest.mark.parametrize("kind", ["lora", "prompt"])
def test_a_model_that_a_laptop_cannot_hold_is_refused(kind):
    with pytest.raises(UserError, match=r"maker/large is too big: its 7\.2B .* smaller model"):
        needs(job(MISTRAL, kind), Machines(0, 0, 16 * GB))


def test_a_7b_model_fits_in_24_gb_where_the_processor_has_bf16():
    assert needs(job(MISTRAL), Machines(0, 0, 24 * GB, cpu_has_bf16=True)).memory < 24 * GB
    with pytest.raises(UserError, match="too big"):
        needs(job(MISTRAL), Machines(0, 0, 24 * GB))


def test_cpu_workers_share_their_nodes_memory():
    several = job(QWEN, workers=4, lora={"zero_stage": 2})
    with pytest.raises(UserError, match="each of 4 workers"):
        needs(several, Machines(0, 0, 24 * GB, (24 * GB,)))
    assert needs(several, Machines(0, 0, 24 * GB, (24 * GB,) * 2)).memory <= 12 * GB
