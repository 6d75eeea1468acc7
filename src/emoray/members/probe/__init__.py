"""A linear probe on a frozen encoder's embeddings."""

from emoray.config.schema import MemberConfig
from emoray.errors import UserError
from emoray.member_kinds import GIGABYTE, Machines, MemberKind, Needs
from emoray.networks.base_model import BaseModel
from emoray.training.job import Job

_FAMILIES = "bert", "camembert", "distilbert", "electra", "mpnet", "roberta", "xlm-roberta"


class FrozenProbe(MemberKind):
    has_base_model = uses_gpu = shares_gpu = is_transformers_folder = cross_validates = True

    def check_base_model(self, member: MemberConfig, base: BaseModel) -> None:
        if (family := base.config.get("model_type")) not in _FAMILIES:
            raise UserError(
                f"A probe needs a model of the family {', '.join(_FAMILIES)}, and {member.model} "
                f"is a {family} model. Leave out `probe:` to fine-tune it."
            )

    def training_cost(self, job: Job) -> float:
        """One pass, which is a third of the work of an epoch."""
        return job.layer_parameters * job.tokens_per_text * len(job.train) / 3

    def needs(self, job: Job, machines: Machines) -> Needs:
        assert job.base is not None
        memory = GIGABYTE + 10 * job.layer_parameters + 8 * job.base.vocabulary * job.base.width
        return Needs(1, memory, memory + GIGABYTE)
