"""Every use of the private parts of Ray Train and Ray Tune.

None has a public counterpart. `tests/cluster/test_internals.py` fails if Ray changes one.
"""

import os
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import psutil
import ray
from ray.train.torch import TorchConfig, TorchTrainer
from ray.train.torch import config as stock
from ray.train.v2._internal.constants import CHECKPOINT_MANAGER_SNAPSHOT_FILENAME
from ray.train.v2._internal.exceptions import WorkerGroupStartupFailedError
from ray.train.v2._internal.execution.callback import ControllerCallback
from ray.train.v2.api.data_parallel_trainer import PlacementGroupCleanerCallback

from emoray.cluster.nodes import this_node
from emoray.cluster.ray_internals import has_dashboard, replaced
from emoray.cluster.scratch import scratch_folder
from emoray.errors import TrainingError, last_line

CHECKPOINT_LIST_FILE = CHECKPOINT_MANAGER_SNAPSHOT_FILENAME
_FAILED_STARTS = 3


class Trainer(TorchTrainer):
    def _create_default_callbacks(self) -> list[Any]:
        """Ray's cleaner needs the dashboard, so without one its process would be a waste."""
        callbacks: list[Any] = super()._create_default_callbacks()
        if has_dashboard():
            return callbacks
        return [each for each in callbacks if not isinstance(each, PlacementGroupCleanerCallback)]


@dataclass
class ControllerWatcher(ControllerCallback):
    """Runs in Ray Train's controller, and tells the `ProgressActor` about it."""

    name: str
    actor: Any
    _failed_starts: int = 0

    def after_controller_start(self, train_run_context: Any) -> None:
        # So that the driver can abort it. Ray does that only for a run on the main thread.
        self.actor.register.remote(self.name, ray.get_runtime_context().current_actor)

    def after_controller_state_update(self, previous_state: Any, current_state: Any) -> None:
        # Ray has one limit for workers that crash as they start and for waiting for a node.
        error = getattr(current_state, "training_failed_error", None)
        failure = getattr(error, "controller_failure", None)
        if isinstance(failure, WorkerGroupStartupFailedError):
            self._failed_starts += 1
            if self._failed_starts == _FAILED_STARTS:
                cause = last_line(failure.__cause__ or failure)
                error = TrainingError(f"Its workers crash as they start: {cause}")
                self.actor.give_up.remote(self.name, error)
        elif type(current_state).__name__ == "RunningState":
            self._failed_starts = 0


@dataclass
class PrivateTorchConfig(TorchConfig):
    """Workers that share a machine meet through a file.

    Torch's usual rendezvous listens on every interface with no token, and asks DNS who calls.
    """

    @property
    def backend_cls(self) -> type:
        return _Backend


class _Backend(stock._TorchBackend):
    def on_start(self, worker_group: Any, backend_config: TorchConfig) -> None:
        if len(set(worker_group.execute(this_node))) > 1:
            worker_group.execute(_point_gloo_at_rays_network)
            super().on_start(worker_group, backend_config)
            return
        worker_group.execute(stock._set_torch_distributed_env_vars)
        address = f"file://{worker_group.execute_single(0, _rendezvous_file)}"
        size, timeout = len(worker_group), backend_config.timeout_s
        backend = "nccl" if worker_group.get_resources_per_worker().get("GPU") else "gloo"
        join = stock._setup_torch_process_group
        ray.get(
            [
                worker_group.execute_single_async(rank, join, backend, rank, size, address, timeout)
                for rank in range(size)
            ]
        )


def _point_gloo_at_rays_network() -> None:
    """Gloo would listen where the host's name leads, which on Debian and Ubuntu is loopback."""
    own = ray.util.get_node_ip_address()
    for name, addresses in psutil.net_if_addrs().items():
        if any(each.address == own for each in addresses):
            os.environ.setdefault("GLOO_SOCKET_IFNAME", name)


def _rendezvous_file() -> str:
    """A new, empty file, which torch removes only if the group ends well."""
    handle, name = tempfile.mkstemp(prefix="group-", dir=scratch_folder())
    os.close(handle)
    return name


@contextmanager
def trial_environment(values: Mapping[str, str]) -> Iterator[None]:
    """Set these in Tune's trials, and keep AWS keys out, since Ray shows them on request."""
    from ray.tune.execution import class_cache

    passed_on = {name for name in class_cache.ENV_VARS_TO_PROPAGATE if not name.startswith("AWS")}
    with (
        replaced(class_cache, "DEFAULT_ENV_VARS", {**class_cache.DEFAULT_ENV_VARS, **values}),
        replaced(class_cache, "ENV_VARS_TO_PROPAGATE", passed_on),
    ):
        yield


def trainable_class(function: Callable[..., None]) -> Any:
    """A Tune function as a class, whose `cleanup` can be extended."""
    from ray.tune.trainable.function_trainable import wrap_function

    return wrap_function(function, "trial")
