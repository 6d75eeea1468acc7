"""What a finished job leaves: the member, its record and its logits, in one folder."""

from dataclasses import dataclass, field
from pathlib import Path

from safetensors.numpy import load_file, save_file

from emoray.evaluation.metrics import scores
from emoray.evaluation.records import CurvePoint, MemberRecord
from emoray.tasks import Floats
from emoray.training.job import Job
from emoray.trust.familiarity import Familiarity

MEMBER_FOLDER = "member"
FEWER_ROWS = "validation after "
"""With a number, it names the held-out logits of a fit on that many rows."""
RESULT_FILES = _RECORD_FILE, _LOGITS_FILE = "record.json", "logits.safetensors"
_FAMILIARITY = "familiarity."


@dataclass(frozen=True)
class Fitted:
    """What each kind of member reports of its training."""

    parameters: int
    trained_parameters: int
    seconds: float
    steps: int
    curve: list[CurvePoint]
    logits: dict[str, Floats] = field(default_factory=dict)
    """Those that the saved member cannot give, such as out-of-fold ones for "validation"."""
    features: Floats | None = None
    """Those that go with out-of-fold logits, if they are more than the logits."""


@dataclass(frozen=True)
class Result:
    record: MemberRecord
    logits: dict[str, Floats]
    """[text, label] for each entry of the job's `to_score`."""
    familiarity: Familiarity | None = None
    """Results of release 0.3.0 have none."""

    def validation_score(self, job: Job) -> float | None:
        """The saved member's macro F1. The curve's best may be of other weights, or of a sample."""
        if "validation" not in self.logits or not job.held_out.targets.any():
            return None
        decisions = job.task.decide(job.task.activate(self.logits["validation"]))
        return scores(job.held_out.targets, decisions)["macro-f1"]

    @property
    def logits_by_rows(self) -> dict[int, Floats]:
        own = (name for name in self.logits if name.startswith(FEWER_ROWS))
        return {int(name.removeprefix(FEWER_ROWS)): self.logits[name] for name in own}

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        arrays = vars(self.familiarity) if self.familiarity else {}
        named = {_FAMILIARITY + name: array for name, array in arrays.items()}
        save_file(self.logits | named, folder / _LOGITS_FILE)
        (folder / _RECORD_FILE).write_text(self.record.model_dump_json(), encoding="utf-8")

    @staticmethod
    def is_in(folder: Path) -> bool:
        return (folder / _RECORD_FILE).is_file()

    @classmethod
    def load(cls, folder: Path) -> Result:
        record = MemberRecord.model_validate_json((folder / _RECORD_FILE).read_bytes())
        logits = load_file(folder / _LOGITS_FILE)
        own = [name for name in logits if name.startswith(_FAMILIARITY)]
        arrays = {name.removeprefix(_FAMILIARITY): logits.pop(name) for name in own}
        return cls(record, logits, Familiarity(**arrays) if arrays else None)
