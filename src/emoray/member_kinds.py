"""The kinds of member. Other code asks a kind's description, and never compares its name."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Protocol

from emoray.tasks import Floats

if TYPE_CHECKING:
    from emoray.config.schema import MemberConfig
    from emoray.networks.base_model import BaseModel
    from emoray.training.job import Job
    from emoray.training.result import Fitted
    from emoray.training.worker import Worker

KINDS = {
    "encoder": "emoray.members.encoder:Encoder",
    "linear": "emoray.members.linear:Linear",
    "probe": "emoray.members.probe:FrozenProbe",
    "lora": "emoray.members.lora:Lora",
    "prompt": "emoray.members.prompt:Prompted",
}
DEFAULT_KIND = "encoder"

GIGABYTE = 2**30
_COST_OF_READING = 400_000
"""Cutting a text into tokens or n-grams takes about as long as a pass through this many weights."""


class Reading(NamedTuple):
    logits: Floats
    features: Floats
    """[text, feature]: how the member sees each text, to tell like texts from unlike ones."""


class Member(Protocol):
    def logits(self, texts: Sequence[str]) -> Floats:
        """Score at least one text, as [text, label]. No text's scores depend on the others."""


def read(member: Member, texts: Sequence[str]) -> Reading:
    """The logits, and the features behind them. A member with no `read` has its logits for both."""
    if hasattr(member, "read"):
        return member.read(texts)
    return Reading(logits := member.logits(texts), logits)


def at_precision(member: Member, precision: Literal["fp32", "half", "int8"]) -> Member:
    """The member itself, if it cannot score so on its device."""
    return member.at(precision) if hasattr(member, "at") else member


@dataclass(frozen=True)
class Machines:
    gpus: int
    gpu_memory: float
    """Bytes on one GPU."""
    memory: float
    """Bytes on the largest node."""
    nodes: tuple[float, ...] = ()
    """Bytes on each node. Without them, each worker has `memory` to itself."""
    cpu_has_bf16: bool = False

    def memory_for_each(self, workers: int) -> float:
        shares = sorted(node / count for node in self.nodes for count in range(1, workers + 1))
        return shares[-workers] if shares else self.memory


@dataclass(frozen=True)
class Needs:
    workers: int
    memory: float
    """Bytes of the host's, for each worker."""
    gpu_memory: float
    """Bytes on each worker's GPU."""


class MemberKind:
    """The defaults describe a member with no base model, which fits on one CPU in seconds.

    A kind's package has `training.fit` and `scoring.load`. They are imported only when they are
    used, so that each kind pays for its own libraries.
    """

    has_base_model = False
    """With one, a user writes the member as KIND:MODEL. Without, as KIND alone."""
    scores_with_base_model = False
    """Whether the saved member still needs it."""
    uses_gpu = False
    shares_gpu = False
    """Whether several may train on one GPU."""
    needs_process_group = False
    """Even with a single worker."""
    fails_alone = False
    """Whether the other jobs still run if the hardware cannot hold this one."""
    trains_in_steps = False
    cross_validates = False
    """Whether its own `fit` gives out-of-fold logits for a job that has no validation rows."""
    recipe: Mapping[str, Any] | None = None
    """Settings that take the place of a preset's `training`."""
    most_tokens_at_once: int | None = None
    is_transformers_folder = False
    """Whether plain `transformers` loads it, so that it can be exported or start a student."""
    why_not_in_a_model: str | None = None

    def fit(self, job: Job, folder: Path, worker: Worker) -> Fitted:
        """Train on every rank. Rank 0 saves the member in `folder`, which does not exist yet."""
        return import_module(f"{self.__module__}.training").fit(job, folder, worker)

    def load(self, folder: Path, device: str | None = None) -> Member:
        """Open a saved member, on a GPU if there is one and no `device` is named."""
        return import_module(f"{self.__module__}.scoring").load(folder, device)

    def check_base_model(self, member: MemberConfig, base: BaseModel) -> None:
        """Raise a `UserError` for one that does not suit this kind."""

    def default_learning_rate(self, job: Job) -> float:
        raise NotImplementedError

    def training_cost(self, job: Job) -> float:
        """In proportion to the training time."""
        texts = job.steps * job.member.batch_size * max(1, job.folds - 1)
        return job.layer_parameters * job.tokens_per_text * texts

    def scoring_cost(self, job: Job) -> float:
        """In proportion to the time that a text takes. Timings would differ from run to run."""
        return _COST_OF_READING + job.layer_parameters * self._share_of_layers_run(job)

    def _share_of_layers_run(self, job: Job) -> float:
        return 1.0

    def needs(self, job: Job, machines: Machines) -> Needs:
        """What the job asks of the hardware. Raise a `UserError` if that cannot hold it."""
        return Needs(workers=1, memory=GIGABYTE, gpu_memory=0)


@cache
def member_kind(name: str) -> MemberKind:
    return resolve_name(KINDS[name])()
