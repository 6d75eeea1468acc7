"""How far a member has come, and its best weights so far."""

from pathlib import Path

import torch
from pydantic import BaseModel
from safetensors.torch import load_file, save_file
from torch import Tensor

from emoray.config.schema import Recipe
from emoray.evaluation.records import CurvePoint

_STATE_FILE, _WEIGHTS_FILE = "history.json", "best.safetensors"


class History(BaseModel):
    step: int = 0
    seconds: float = 0.0
    curve: list[CurvePoint] = []
    best: CurvePoint | None = None
    recent_losses: list[float] = []
    """Since the last evaluation."""

    def record(self, point: CurvePoint, recipe: Recipe) -> bool:
        """Add an evaluation, and say whether it is the best so far."""

        def merit(point: CurvePoint) -> tuple[float, float]:
            score = point.validation_score if recipe.keep_best == "macro-f1" else 0.0
            return score, -point.validation_loss

        self.curve.append(point)
        self.recent_losses = []
        if self.best is None or recipe.keep_best == "last" or merit(point) > merit(self.best):
            self.best = point
        return self.best is point

    def has_stalled(self, recipe: Recipe) -> bool:
        """True once neither the best point nor the lowest loss is recent."""
        if recipe.patience is None or self.best is None:
            return False
        # On little data F1 moves in jumps, while the loss shows that learning goes on.
        lowest = min(self.curve, key=lambda point: point.validation_loss)
        gained = lowest.epoch if recipe.keep_best == "last" else max(self.best.epoch, lowest.epoch)
        return self.curve[-1].epoch - gained >= recipe.patience - 1e-9


def save_history(folder: Path, history: History, best_weights: dict[str, Tensor]) -> None:
    (folder / _STATE_FILE).write_text(history.model_dump_json())
    save_file({name: w.contiguous() for name, w in best_weights.items()}, folder / _WEIGHTS_FILE)


def load_history(folder: Path) -> tuple[History, dict[str, Tensor]]:
    history = History.model_validate_json((folder / _STATE_FILE).read_bytes())
    # Copied, because the file goes away with the next checkpoint.
    return history, {name: torch.clone(w) for name, w in load_file(folder / _WEIGHTS_FILE).items()}
