"""What the kinds that are built on a causal language model share."""

from emoray.config.schema import MemberConfig
from emoray.errors import UserError
from emoray.hub import quiet_transformers
from emoray.member_kinds import GIGABYTE, Machines, MemberKind, Needs
from emoray.networks.base_model import BaseModel, count_parameters
from emoray.training.job import Job

TOKENS_AT_ONCE = 4096
"""The most for one pass. A language model is many times as wide as an encoder."""
PROCESS_BYTES = 1.5 * GIGABYTE
USABLE_GPU_SHARE = 0.92
_SHARE_OF_MEMORY_FOR_FP32 = 0.75


def fits_in_fp32(base: BaseModel, memory: float) -> bool:
    return 4 * count_parameters(base) <= _SHARE_OF_MEMORY_FOR_FP32 * memory


class Decoder(MemberKind):
    has_base_model = scores_with_base_model = uses_gpu = fails_alone = True
    most_tokens_at_once = TOKENS_AT_ONCE

    def check_base_model(self, member: MemberConfig, base: BaseModel) -> None:
        quiet_transformers()
        from transformers.models.auto import configuration_auto, modeling_auto

        family = base.config.get("model_type")
        if family not in configuration_auto.CONFIG_MAPPING_NAMES:
            raise UserError(
                f"{base.source} is of the type {family!r}, which this `transformers` does not "
                "have, and emoray runs no remote code. Upgrade `transformers`, or choose "
                "another model."
            )
        is_encoder = family in modeling_auto.MODEL_FOR_MASKED_LM_MAPPING_NAMES
        if is_encoder or family not in modeling_auto.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES:
            raise UserError(
                f"{base.source} is not a causal language model. Train an encoder as a plain "
                "--member, with `emoray train` or `emoray baselines --ensemble`."
            )

    def needs(self, job: Job, machines: Machines) -> Needs:
        """Scoring takes the whole model. What a GPU cannot hold stays off it."""
        assert job.base is not None
        in_bf16 = machines.cpu_has_bf16 and not fits_in_fp32(job.base, machines.memory)
        whole = PROCESS_BYTES + count_parameters(job.base) * (2 if machines.gpus or in_bf16 else 4)
        gpu_memory = machines.gpu_memory if machines.gpus else 0
        if whole > machines.memory + gpu_memory * USABLE_GPU_SHARE:
            raise too_big(job, machines, whole)
        return Needs(1, min(whole, machines.memory), min(whole, gpu_memory))


def too_big(job: Job, machines: Machines, needed: float, workers: int = 1) -> UserError:
    assert job.base is not None
    have = f"{machines.memory / GIGABYTE:.0f} GB of memory and no GPU"
    if machines.gpus:
        each = f"{machines.gpu_memory / GIGABYTE:.0f} GB"
        have = f"{machines.gpus} GPU(s) of {each} and {machines.memory / GIGABYTE:.0f} GB of memory"
    whom = f"each of {workers} workers" if workers > 1 else "a worker"
    return UserError(
        f"{job.member.model} is too big: its {count_parameters(job.base) / 1e9:.1f}B parameters "
        f"need about {needed / GIGABYTE:.0f} GB for {whom}, and there is {have}. Choose a "
        "smaller model, give --address a larger cluster, or leave the workers, the ZeRO stage "
        "and offload unset."
    )
