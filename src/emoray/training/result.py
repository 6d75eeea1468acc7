"""What a finished job leaves: the member, its record and its logits, in one folder."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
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
INT8_ERRORS = "errors"
"""Names what int8 adds to the logits of the validation rows or, with none, of some other rows."""
_FAMILIARITY, _INT8, _INT8_SPEED = "familiarity.", "int8.", "int8 texts per second"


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
    in_int8: Result | None = None
    """If the member could score so where it was trained. Out-of-fold logits stay those of fp32."""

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
        arrays = self._arrays()
        if rounded := self.in_int8:
            arrays |= _put_under(_INT8, rounded._arrays())
            arrays[_INT8_SPEED] = np.array([rounded.record.texts_per_second])
        save_file(arrays, folder / _LOGITS_FILE)
        (folder / _RECORD_FILE).write_text(self.record.model_dump_json(), encoding="utf-8")

    @staticmethod
    def is_in(folder: Path) -> bool:
        return (folder / _RECORD_FILE).is_file()

    @classmethod
    def load(cls, folder: Path) -> Result:
        record = MemberRecord.model_validate_json((folder / _RECORD_FILE).read_bytes())
        arrays, rounded = load_file(folder / _LOGITS_FILE), None
        if own := _take_from(_INT8, arrays):
            differs = {"precision": "int8", "texts_per_second": arrays.pop(_INT8_SPEED).item()}
            rounded = cls._of_arrays(record.model_copy(update=differs), own)
        return replace(cls._of_arrays(record, arrays), in_int8=rounded)

    def _arrays(self) -> dict[str, Floats]:
        familiarity = vars(self.familiarity) if self.familiarity else {}
        return self.logits | _put_under(_FAMILIARITY, familiarity)

    @classmethod
    def _of_arrays(cls, record: MemberRecord, arrays: dict[str, Floats]) -> Result:
        familiarity = _take_from(_FAMILIARITY, arrays)
        return cls(record, arrays, Familiarity(**familiarity) if familiarity else None)


def _put_under(prefix: str, arrays: dict[str, Floats]) -> dict[str, Floats]:
    return {prefix + name: array for name, array in arrays.items()}


def _take_from(prefix: str, arrays: dict[str, Floats]) -> dict[str, Floats]:
    own = [name for name in arrays if name.startswith(prefix)]
    return {name.removeprefix(prefix): arrays.pop(name) for name in own}
