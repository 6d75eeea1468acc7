"""Learning curves as TensorBoard logs, written while they grow."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, Self

from emoray.evaluation.records import CurvePoint


class CurveWriter:
    def __init__(self, logs: Path) -> None:
        self._folder = logs / "tensorboard"
        self._writers: dict[str, Any] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for name in list(self._writers):
            self.end(name)

    def end(self, name: str) -> None:
        """Each open log holds a thread and a file, and a search may have hundreds."""
        if writer := self._writers.pop(name, None):
            writer.close()

    def write(self, points: Iterable[tuple[str, CurvePoint]]) -> None:
        for name, point in points:
            if name not in self._writers:
                # Only now, because it imports torch.
                from tensorboardX import SummaryWriter

                # A job that starts again hides what it had logged from this step on.
                self._writers[name] = SummaryWriter(str(self._folder / name), purge_step=point.step)
            writer = self._writers[name]
            writer.add_scalar("train/loss", point.train_loss, point.step)
            writer.add_scalar("validation/loss", point.validation_loss, point.step)
            writer.add_scalar("validation/macro-f1", point.validation_score, point.step)
            writer.flush()
