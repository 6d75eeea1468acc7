"""Where workers post their progress for the driver. Ray Train's reports are too slow for that."""

from typing import Any

from emoray.evaluation.records import CurvePoint
from emoray.training.worker import Progress


class Board:
    """Runs as an actor."""

    def __init__(self) -> None:
        self._progress: dict[str, Progress] = {}
        self._points: list[tuple[str, CurvePoint]] = []
        self._controllers: list[Any] = []

    def post(self, name: str, progress: Progress) -> None:
        self._progress[name] = progress

    def post_point(self, name: str, point: CurvePoint) -> None:
        self._points.append((name, point))

    def take(self) -> tuple[dict[str, Progress], list[tuple[str, CurvePoint]]]:
        """What was posted since the last call."""
        news = self._progress, self._points
        self._progress, self._points = {}, []
        return news

    def register(self, controller: Any) -> None:
        self._controllers.append(controller)

    def controllers(self) -> list[Any]:
        return self._controllers
