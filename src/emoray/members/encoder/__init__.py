"""A BERT-style encoder, fine-tuned whole."""

from emoray.config.schema import MemberConfig
from emoray.errors import UserError
from emoray.member_kinds import GIGABYTE, Machines, MemberKind, Needs
from emoray.networks.base_model import BaseModel, count_parameters
from emoray.training.job import Job

_MOST_DECODER_PARAMETERS_TO_TRAIN = 1e9
_LAST_LAYER_SAVING = 5 / 6
"""Under the stock head, that layer works on each text's first token only."""


class Encoder(MemberKind):
    has_base_model = uses_gpu = shares_gpu = trains_in_steps = is_transformers_folder = True
    cross_validates = True

    def check_base_model(self, member: MemberConfig, base: BaseModel) -> None:
        names = base.config.get("architectures") or ()
        is_decoder = "text_config" in base.config or any(n.endswith("CausalLM") for n in names)
        if is_decoder and count_parameters(base) > _MOST_DECODER_PARAMETERS_TO_TRAIN:
            raise UserError(
                f"{member.model} is a large language model, and training all of it takes about ten "
                f"times its size in memory. Train an adapter on it: --member lora:{member.model}"
            )

    def default_learning_rate(self, job: Job) -> float:
        """Gives the rates known to work: 2e-4 for MiniLM-L6, 5e-5 for base and 2e-5 for large."""
        assert job.base is not None
        return min(0.46 / (job.base.width * job.layers), 3e-3)

    def _share_of_layers_run(self, job: Job) -> float:
        return 1 - _LAST_LAYER_SAVING / job.layers * (job.member.head == "random")

    def needs(self, job: Job, machines: Machines) -> Needs:
        return Needs(job.member.workers, _memory(job), _memory(job, longer_texts=2))


def _memory(job: Job, longer_texts: float = 1) -> float:
    """Bytes for one worker: weights, gradients, Adam's state, the best copy and activations."""
    assert job.base is not None
    embeddings = job.base.vocabulary * job.base.width
    weights = 22 * job.layer_parameters + (4 if job.member.freeze_embeddings else 22) * embeddings
    texts = job.member.micro_batch_size or job.member.batch_size / job.member.workers
    tokens = job.tokens_at_once(texts, longer_texts)
    return GIGABYTE + weights + 80 * tokens * job.base.width * job.layers
