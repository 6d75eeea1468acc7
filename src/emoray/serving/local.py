"""Serving a model from a private Ray on this machine, until a signal says to stop."""

import os
import signal
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from ray import serve
from ray.exceptions import RayError
from ray.serve.exceptions import RayServeException

from emoray.cluster.session import ray_session
from emoray.errors import UserError, last_line
from emoray.model.model import Model
from emoray.serving.application import application
from emoray.serving.listener import Listener
from emoray.serving.settings import Settings

_LONGEST_DRAIN_SECONDS = 8
_VISIBLE_GPUS = "CUDA_VISIBLE_DEVICES"
_ENVIRONMENT = {
    "RAY_SERVE_THROUGHPUT_OPTIMIZED": "1",
    # Either would open ports beyond loopback.
    "RAY_SERVE_ENABLE_HA_PROXY": "0",
    "RAY_SERVE_ENABLE_DIRECT_INGRESS": "0",
    # Serve's gRPC calls would go through the user's `http_proxy`, and carry at most 4 MiB.
    "RAY_SERVE_USE_GRPC_BY_DEFAULT": "0",
    # Nothing here scales or reads Ray's own records, and keeping them costs a tenth of a core.
    "RAY_SERVE_CONTROL_LOOP_INTERVAL_S": "0.5",
    "RAY_enable_metrics_collection": "0",
    "RAY_task_events_report_interval_ms": "0",
    # Ray's own log folder is deleted at the end, so replicas' messages go to the driver's.
    "RAY_SERVE_LOG_TO_STDERR": "1",
}


def _showing_only(device: str | None) -> dict[str, str]:
    """Ray hands out the GPUs that it can see, so this hides the others."""
    kind, _, number = (device or "cuda").partition(":")
    if kind not in ("cpu", "cuda"):
        raise UserError(f"The endpoint cannot run on {device}. Give --device cpu, cuda or cuda:N.")
    if kind == "cpu":
        return {_VISIBLE_GPUS: ""}
    if number and (visible := os.environ.get(_VISIBLE_GPUS)):
        number = visible.split(",")[int(number)]
    return {_VISIBLE_GPUS: number} if number else {}


def serve_locally(
    model: Model,
    settings: Settings,
    listener: Listener,
    log: Path,
    ready: Callable[[], None],
    device: str | None,
) -> None:
    with ray_session("local", log, _ENVIRONMENT | _showing_only(device)):
        # Only now, because Ray sets a handler of its own as it starts.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        ingress = None
        try:
            serve.start(proxy_location="Disabled")
            app = application(model, settings, listener)
            ingress = serve.run(app, route_prefix=None)
            ready()
            threading.Event().wait()
        except KeyboardInterrupt:
            if ingress is not None:
                # The ingress may be restarting, or have had the signal too.
                with suppress(TimeoutError, RayError, RayServeException):
                    ingress.drain.remote().result(timeout_s=_LONGEST_DRAIN_SECONDS)
        except RuntimeError as error:
            raise UserError(f"The model did not start: {last_line(error)}") from None
