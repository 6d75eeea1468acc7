"""A fitted ensemble: from members' logits to final probabilities and labels, with NumPy alone."""

import json
import zipfile
import zlib
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from emoray.ensemble.calibration import Calibration, calibration_for
from emoray.ensemble.combiners import combiner_class
from emoray.ensemble.combiners.base import Combiner
from emoray.errors import UserError
from emoray.tasks import TASKS, Flags, Floats, Task

FORMAT_VERSION = 1
_TEXTS_AT_ONCE = 1024
_DESCRIPTION = "ensemble.json"
_ARRAYS = "ensemble.npz"
DAMAGE = (
    OSError,
    EOFError,
    ValueError,
    LookupError,
    TypeError,
    RuntimeError,
    zipfile.BadZipFile,
    zlib.error,
)


@dataclass(frozen=True, eq=False)
class Ensemble:
    task: Task
    combiner_name: str
    members: list[str]
    """The members that it asks, in the order in which it takes their logits."""
    credibility: dict[str, float]
    """The validation macro F1 of every member, used or not, if there were labels."""
    combiner: Combiner
    calibration: Calibration | None
    thresholds: Floats
    """One for each label, on the final probabilities. A single-label task ignores them."""

    def probabilities(self, logits: Floats) -> Floats:
        """Turn the logits [member, text, label] of `members` into final probabilities."""
        logits = np.asarray(logits)
        if logits.shape[::2] != (len(self.members), len(self.thresholds)):
            raise ValueError(
                f"Expected logits of {len(self.members)} members and {len(self.thresholds)} "
                f"labels, but got the shape {logits.shape}."
            )
        result = np.empty(logits.shape[1:])
        for start in range(0, len(result), _TEXTS_AT_ONCE):
            block = slice(start, start + _TEXTS_AT_ONCE)
            combined = self.combiner.combine(self.task, logits[:, block].astype(np.float64))
            result[block] = self.calibration.apply(combined) if self.calibration else combined
        return result

    def decide(self, probabilities: Floats) -> Flags:
        return self.task.decide(probabilities, self.thresholds)

    def uncalibrated(self) -> Ensemble:
        """The ensemble that gives the same labels, with the combiner's own output as scores."""
        if self.calibration is None:
            return self
        thresholds = self.calibration.raw_thresholds(self.thresholds)
        return replace(self, calibration=None, thresholds=thresholds)

    def save(self, folder: Path) -> None:
        calibration = self.calibration and {
            name: values.tolist() for name, values in vars(self.calibration).items()
        }
        description = {
            "format_version": FORMAT_VERSION,
            "task": self.task.name,
            "combiner": self.combiner_name,
            "members": self.members,
            "credibility": self.credibility,
            "calibration": calibration,
            "thresholds": self.thresholds.tolist(),
        }
        folder.mkdir(parents=True, exist_ok=True)
        np.savez_compressed(folder / _ARRAYS, **vars(self.combiner))
        (folder / _DESCRIPTION).write_text(json.dumps(description, indent=2) + "\n")

    @staticmethod
    def load(folder: Path) -> Ensemble:
        try:
            return _read(folder)
        except UserError:
            raise
        except DAMAGE as error:
            raise UserError(
                f"{_DESCRIPTION} or {_ARRAYS} in {folder} is missing or damaged "
                f"({type(error).__name__}: {error}). Copy the model folder again."
            ) from error


def _read(folder: Path) -> Ensemble:
    description = json.loads((folder / _DESCRIPTION).read_bytes())
    if description["format_version"] > FORMAT_VERSION:
        raise UserError(f"The ensemble in {folder} is from a newer emoray. Upgrade emoray.")
    with (folder / _ARRAYS).open("rb") as file, np.load(file, allow_pickle=False) as arrays:
        combiner = combiner_class(description["combiner"])(**arrays)
    task, calibration = TASKS[description["task"]], None
    if (curve := description["calibration"]) is not None:
        calibration = calibration_for(task)(**{name: _numbers(curve[name]) for name in curve})
    ensemble = Ensemble(
        task=task,
        combiner_name=description["combiner"],
        members=list(description["members"]),
        credibility=dict(description["credibility"]),
        combiner=combiner,
        calibration=calibration,
        thresholds=_numbers(description["thresholds"]),
    )
    # Scoring one made-up text shows whether the parts belong together.
    ensemble.probabilities(np.zeros((len(ensemble.members), 1, len(ensemble.thresholds))))
    return ensemble


def _numbers(values: list[float]) -> Floats:
    return np.asarray_chkfinite(values, dtype=np.float64)
