"""Serving a model from a private Ray on this machine, until a signal says to stop."""

import signal
import tempfile
import threading
from collections.abc import Callable
from pathlib import Path

from ray import serve

from emoray.cluster.session import ray_session
from emoray.errors import UserError, last_line
from emoray.model.model import Model
from emoray.runs.disk import link_tree
from emoray.serving.deployments import application
from emoray.serving.settings import Endpoint


def serve_locally(model: Model, endpoint: Endpoint, log: Path, ready: Callable[[], None]) -> None:
    with tempfile.TemporaryDirectory(prefix="emoray-serve-") as scratch:
        # Replicas read this copy, so training into the same folder cannot mix two models.
        link_tree(model.folder, copy := Path(scratch) / "model")
        with ray_session("local", log, {"GOMP_SPINCOUNT": "2000"}):
            # Only now, because Ray sets a handler of its own as it starts.
            signal.signal(signal.SIGTERM, signal.default_int_handler)
            ingress = None
            try:
                serve.start(proxy_location="Disabled")
                ingress = serve.run(application(Model(copy), endpoint), route_prefix=None)
                ready()
                threading.Event().wait()
            except KeyboardInterrupt:
                if ingress is not None:
                    ingress.drain.remote().result()
            except RuntimeError as error:
                cause = last_line(error)
                raise UserError(f"The model did not start: {cause} (see {log})") from None
