"""`emoray serve`."""

import os
import tempfile
from pathlib import Path
from typing import Annotated

from typer import Option

from emoray.cli.run_options import ModelPath


def serve(
    path: ModelPath,
    host: Annotated[
        str, Option(metavar="H", help="Beyond loopback, set EMORAY_API_KEY.")
    ] = "127.0.0.1",
    port: Annotated[int, Option(metavar="P", min=0, max=65535, help="0 takes a free one.")] = 8000,
    full: Annotated[bool, Option("--full", help="Ask every member about every text.")] = False,
    allow_open: Annotated[bool, Option("--open", help="Serve other machines with no key.")] = False,
) -> None:
    """Serve a model over HTTP, at POST /v1/classify."""
    from emoray.cli.output import note
    from emoray.model.model import load
    from emoray.serving.settings import Endpoint, check_endpoint

    endpoint = check_endpoint(Endpoint(host, port, full), allow_open)
    model = load(path)
    handle, log = tempfile.mkstemp(prefix="emoray-serve-", suffix=".log")
    os.close(handle)
    note(f"Starting {', '.join(model.member_names)}. Ray's log: {log}")

    from emoray.serving.local import serve_locally

    def ready() -> None:
        note(f"Ready at {endpoint.url}/v1/classify. Stop with Ctrl-C.")

    serve_locally(model, endpoint, Path(log), ready)
