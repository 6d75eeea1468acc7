"""All members' searches as one Ray Tune experiment, so that they share the hardware.

Tune's own saved state is not used to resume: it is a pickle, and cannot be given a new budget.
"""

import signal
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, redirect_stdout
from typing import Any, Protocol

from ray import tune
from ray.tune.schedulers import FIFOScheduler
from ray.tune.search import Searcher

from emoray.cluster.placement import Placement
from emoray.cluster.ray_internals import environment
from emoray.cluster.train_internals import trial_environment
from emoray.cluster.trial import SECONDS_TO_STOP, make_trainable
from emoray.cluster.worker_context import WORKER_ENVIRONMENT, WorkerContext
from emoray.runs.folder import EXPERIMENT, RunFolder

_RETRIES = 2
_DRIVER_ENVIRONMENT = {
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_WARN_EXCESSIVE_EXPERIMENT_CHECKPOINT_SYNC_THRESHOLD_S": "0",
    # The coordinator limits them; by default they would start one after the other.
    "TUNE_MAX_PENDING_TRIALS_PG": "1000",
}


class Coordinator(Protocol):
    """Decides which trials run, and keeps their results. `pipelines/tuning` has the one."""

    placements: dict[str, Placement]

    @property
    def wants_trial(self) -> bool: ...
    def start(self, trial_id: str) -> dict[str, Any] | None: ...
    def goes_on(self, trial_id: str, report: dict[str, Any]) -> bool: ...
    def look_at(self, tune_trials: Sequence[Any]) -> None: ...
    def close(self) -> bool: ...


def run_experiment(coordinator: Coordinator, folder: RunFolder, context: WorkerContext) -> None:
    if not coordinator.placements:
        return
    with _tune_set_up(folder):
        # Not `Tuner`, which would pickle the coordinator with its live view.
        tune.run(
            make_trainable(coordinator.placements, context),
            name=EXPERIMENT,
            search_alg=_Searcher(coordinator),
            scheduler=_Scheduler(coordinator),
            callbacks=[_Callback(coordinator)],
            num_samples=-1,
            reuse_actors=True,
            max_failures=_RETRIES,
            raise_on_failed_trial=False,
            storage_path=context.storage.path,
            storage_filesystem=context.storage.filesystem,
            checkpoint_config=tune.CheckpointConfig(num_to_keep=1),
            trial_dirname_creator=lambda trial: trial.trial_id,
            verbose=0,
        )
    # Tune catches Ctrl-C, ends its trials, and returns.
    if not coordinator.close():
        raise KeyboardInterrupt
    folder.drop_checkpoints(EXPERIMENT)


@contextmanager
def _tune_set_up(folder: RunFolder) -> Iterator[None]:
    in_trials = {**WORKER_ENVIRONMENT, "TUNE_FUNCTION_THREAD_TIMEOUT_S": str(SECONDS_TO_STOP)}
    with environment(_DRIVER_ENVIRONMENT), trial_environment(in_trials), ExitStack() as stack:
        log = stack.enter_context(folder.ray_log.open("a", buffering=1, encoding="utf-8"))
        stack.enter_context(redirect_stdout(log))
        if threading.current_thread() is threading.main_thread():
            # Tune leaves its handler in place, which would swallow the next Ctrl-C.
            stack.callback(signal.signal, signal.SIGINT, signal.getsignal(signal.SIGINT))
        yield


class _Searcher(Searcher):
    def __init__(self, coordinator: Coordinator) -> None:
        super().__init__()
        self._coordinator = coordinator

    def suggest(self, trial_id: str) -> Any:
        config = self._coordinator.start(trial_id)
        if config or self._coordinator.wants_trial:
            return config
        return Searcher.FINISHED

    def on_trial_complete(self, *_: Any, **__: Any) -> None:
        """Not every end of a trial comes here, so `_Callback` looks for them."""


class _Scheduler(FIFOScheduler):
    def __init__(self, coordinator: Coordinator) -> None:
        super().__init__()
        self._coordinator = coordinator

    def on_trial_result(self, tune_controller: Any, trial: Any, result: dict[str, Any]) -> Any:
        return self.CONTINUE if self._coordinator.goes_on(trial.trial_id, result) else self.STOP


class _Callback(tune.Callback):
    def __init__(self, coordinator: Coordinator) -> None:
        self._coordinator = coordinator

    def on_step_end(self, iteration: int, trials: list[Any], **_: Any) -> None:
        self._coordinator.look_at(trials)
