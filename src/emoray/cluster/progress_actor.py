"""Following Ray Train runs from the driver. Ray Train's own reports are too slow for progress."""

import time
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Self

import ray

from emoray.cluster.nodes import on_node, this_node
from emoray.cluster.ray_internals import abort_train_run
from emoray.errors import TrainingError
from emoray.evaluation.records import CurvePoint
from emoray.training.worker import Progress, Throttle, Worker

_POLL_SECONDS = 0.5
_SECONDS_BETWEEN_POSTS = 0.5
_MOST_THREADS = 10_000


class ProgressActor:
    """Takes the workers' progress and errors, and knows each run's controller."""

    def __init__(self) -> None:
        self._progress: dict[str, Progress] = {}
        self._points: list[tuple[str, CurvePoint]] = []
        self._controllers: dict[str, Any] = {}
        self._errors: dict[str, Exception] = {}
        self._closed = False

    def post(self, name: str, progress: Progress) -> None:
        self._progress[name] = progress

    def post_point(self, name: str, point: CurvePoint) -> None:
        self._points.append((name, point))

    def take(self) -> tuple[dict[str, Progress], list[tuple[str, CurvePoint]]]:
        """What was posted since the last call."""
        news = self._progress, self._points
        self._progress, self._points = {}, []
        return news

    def register(self, name: str, controller: Any) -> None:
        self._controllers[name] = controller

    def close(self) -> list[Any]:
        """Have no run tried again, and give the controllers that are still to be ended."""
        self._closed = True
        return list(self._controllers.values())

    def give_up(self, name: str, error: Exception) -> None:
        """End a run that can only fail again, and whose other ranks would wait for ever."""
        self._errors.setdefault(name, error)
        if name in self._controllers:
            abort_train_run(self._controllers[name])

    def final_error(self, name: str) -> Exception | None:
        return self._errors.get(name, TrainingError("It was stopped.") if self._closed else None)


@dataclass(kw_only=True)
class ReportingWorker(Worker):
    """Posts to a `ProgressActor`."""

    name: str
    actor: Any
    _throttle: Throttle = field(default_factory=lambda: Throttle(_SECONDS_BETWEEN_POSTS))

    def show(self, progress: Progress) -> None:
        if self.rank == 0 and self._throttle.lets_through(progress):
            self.actor.post.remote(self.name, progress)

    def evaluated(self, point: CurvePoint) -> None:
        if self.rank == 0:
            self.actor.post_point.remote(self.name, point)


class TrainRuns:
    """Ray Train runs side by side, each in a thread, since `fit` blocks.

    Those that are left at the end are aborted, and killed after `grace_seconds`.
    """

    def __init__(self, grace_seconds: float = 5) -> None:
        # On the caller's node, so that it outlives any worker's.
        self.actor = on_node(this_node(), ProgressActor).remote()
        self._threads, self._grace_seconds = ThreadPoolExecutor(_MOST_THREADS), grace_seconds
        self._running: set[Future[Any]] = set()

    def __enter__(self) -> Self:
        return self

    def start[Result](self, fit: Callable[..., Result], *arguments: Any) -> Future[Result]:
        self._running.add(future := self._threads.submit(fit, *arguments))
        return future

    def poll(
        self, seconds: float = _POLL_SECONDS
    ) -> tuple[set[Future[Any]], dict[str, Progress], list[tuple[str, CurvePoint]]]:
        """Wait at most this long for a run to end. Give those that did, and what was posted."""
        ended, self._running = wait(self._running, seconds, FIRST_COMPLETED)
        progress, points = ray.get(self.actor.take.remote())
        return ended, progress, points

    def __exit__(self, *_: object) -> None:
        deadline = time.monotonic() + self._grace_seconds
        # Again and again, because a run that has only just started has not yet registered.
        while not all(future.done() for future in self._running):
            with suppress(ray.exceptions.RayError):
                for controller in ray.get(self.actor.close.remote()):
                    # One that is waiting for a node hears nothing.
                    if time.monotonic() > deadline:
                        ray.kill(controller)
                    else:
                        abort_train_run(controller)
            wait(self._running, _POLL_SECONDS)
        ray.kill(self.actor)
        self._threads.shutdown()
