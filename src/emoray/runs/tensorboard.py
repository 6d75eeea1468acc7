"""Learning curves as TensorBoard logs, written while they grow."""

from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path

from tensorboardX import SummaryWriter

from emoray.evaluation.records import CurvePoint


class CurveWriter(ExitStack):
    def __init__(self, logs: Path) -> None:
        super().__init__()
        self._folder = logs / "tensorboard"
        self._writers: dict[str, SummaryWriter] = {}

    def write(self, points: Iterable[tuple[str, CurvePoint]]) -> None:
        for name, point in points:
            if name not in self._writers:
                # A job that starts again hides what it had logged from this step on.
                opened = SummaryWriter(str(self._folder / name), purge_step=point.step)
                self._writers[name] = self.enter_context(opened)
            writer = self._writers[name]
            writer.add_scalar("train/loss", point.train_loss, point.step)
            writer.add_scalar("validation/loss", point.validation_loss, point.step)
            writer.add_scalar("validation/macro-f1", point.validation_score, point.step)
            writer.flush()
