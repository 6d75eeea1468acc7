"""A fitted ensemble: from members' logits to final probabilities and labels, with NumPy alone."""

from __future__ import annotations

import json
import zipfile
import zlib
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from emoray.ensemble.calibration import Calibration
from emoray.ensemble.combiners import COMBINERS
from emoray.ensemble.combiners.base import Combiner
from emoray.ensemble.names import CombinerName
from emoray.errors import UserError
from emoray.tasks import TASKS, Flags, Floats, Task

FORMAT_VERSION = 1
_DESCRIPTION = "ensemble.json"
_ARRAYS = "ensemble.npz"
_DAMAGE = (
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
    combiner_name: CombinerName
    members: list[str]
    """The members that it asks, in the order in which it takes their logits."""
    credibility: dict[str, float]
    """The validation macro F1 of every member, used or not."""
    combiner: Combiner
    calibration: Calibration | None
    thresholds: Floats
    """One for each label, on the final probabilities. A single-label task ignores them."""

    def probabilities(self, logits: Floats) -> Floats:
        """Turn the logits [member, text, label] of `members` into final probabilities."""
        logits = np.asarray(logits, dtype=np.float64)
        if logits.shape[::2] != (len(self.members), len(self.thresholds)):
            raise ValueError(
                f"Expected logits of {len(self.members)} members and {len(self.thresholds)} "
                f"labels, but got the shape {logits.shape}."
            )
        combined = self.combiner.combine(self.task, logits)
        return self.calibration.apply(self.task, combined) if self.calibration else combined

    def decide(self, probabilities: Floats) -> Flags:
        return self.task.decide(probabilities, self.thresholds)

    def uncalibrated(self) -> Ensemble:
        """The ensemble that gives the same labels, with the combiner's own output as scores."""
        if self.calibration is None:
            return self
        thresholds = self.calibration.undo(self.task, self.thresholds)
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
        except _DAMAGE as error:
            raise UserError(
                f"{_DESCRIPTION} or {_ARRAYS} in {folder} is missing or damaged "
                f"({type(error).__name__}: {error}). Copy the model folder again."
            ) from error


def _read(folder: Path) -> Ensemble:
    description = json.loads((folder / _DESCRIPTION).read_bytes())
    if description["format_version"] > FORMAT_VERSION:
        raise UserError(f"The ensemble in {folder} is from a newer emoray. Upgrade emoray.")
    with (folder / _ARRAYS).open("rb") as file, np.load(file, allow_pickle=False) as arrays:
        combiner = COMBINERS[description["combiner"]](**arrays)
    line = description["calibration"]
    ensemble = Ensemble(
        task=TASKS[description["task"]],
        combiner_name=description["combiner"],
        members=list(description["members"]),
        credibility=dict(description["credibility"]),
        combiner=combiner,
        calibration=line and Calibration(_numbers(line["slope"]), _numbers(line["bias"])),
        thresholds=_numbers(description["thresholds"]),
    )
    # One trial text shows whether the parts belong together.
    ensemble.probabilities(np.zeros((len(ensemble.members), 1, len(ensemble.thresholds))))
    return ensemble


def _numbers(values: list[float]) -> Floats:
    return np.asarray_chkfinite(values, dtype=np.float64)
