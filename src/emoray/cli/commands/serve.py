"""`emoray serve`."""

from typing import Annotated, Any

from typer import Option

from emoray.cli.run_options import Accuracy, Device, ModelPath, Precision, Revision
from emoray.serving.limits import Limits


def _limit(description: str) -> Any:
    return Option(metavar="N", min=1, help=description)


def serve(
    path: ModelPath,
    host: Annotated[
        str, Option(metavar="H", help="Beyond loopback, set EMORAY_API_KEY.")
    ] = "127.0.0.1",
    port: Annotated[int, Option(metavar="P", min=0, max=65535, help="0 takes a free one.")] = 8000,
    full: Annotated[bool, Option("--full", help="Ask every member about every text.")] = False,
    accuracy: Accuracy = None,
    revision: Revision = None,
    device: Device = None,
    precision: Precision = "auto",
    allow_open: Annotated[bool, Option("--open", help="Serve other machines with no key.")] = False,
    allowed_hosts: Annotated[
        list[str] | None,
        Option("--allow-host", metavar="NAME", help="Answer to this name too, such as a proxy's."),
    ] = None,
    max_body_bytes: Annotated[int, _limit("In a request.")] = Limits.max_body_bytes,
    max_texts: Annotated[int, _limit("In a request.")] = Limits.max_texts,
    max_characters: Annotated[int, _limit("In a text.")] = Limits.max_characters,
    max_waiting_texts: Annotated[int, _limit("Over all requests.")] = Limits.max_waiting_texts,
    timeout_seconds: Annotated[float, _limit("For a request.")] = Limits.timeout_seconds,
) -> None:
    """Serve a model over HTTP, at POST /v1/classify, with a page to try it."""
    from emoray.cli.output import note
    from emoray.cli.ray_log import temporary_log
    from emoray.config.checking import checked
    from emoray.model.model import load
    from emoray.model.question import Question
    from emoray.serving.listener import Listener
    from emoray.serving.settings import Settings

    listener = Listener(host, port).checked(allow_open)
    question = Question(full=full, accuracy=accuracy)
    model = load(path, device, revision=revision, precision=precision)
    if warning := model.builder_for(full).warning(question.accuracy):
        note(warning)
    limits = Limits(max_body_bytes, max_texts, max_characters, max_waiting_texts, timeout_seconds)
    given: dict[str, Any] = {
        "full": full,
        "accuracy": accuracy,
        "allowed_hosts": allowed_hosts or [],
    }
    given |= {"model": str(model.folder), "precision": precision, "limits": limits}
    settings = checked(Settings, given)

    from emoray.serving.local import serve_locally

    def ready() -> None:
        note(
            f"Ready at {listener.url}/v1/classify. Try it at {listener.url}/, or stop with Ctrl-C."
        )

    with temporary_log("serve") as log:
        note(f"Starting {', '.join(model.cascade_for(full).members)}. Ray's log: {log}")
        serve_locally(model, settings, listener, log, ready, device)
