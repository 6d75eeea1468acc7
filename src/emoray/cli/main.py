"""The `emoray` command. Commands import what is heavy only once they run."""

import signal
import sys
from collections.abc import Callable
from functools import wraps
from io import TextIOWrapper
from typing import Annotated

import typer

from emoray import __version__
from emoray.cli.commands.audit import audit
from emoray.cli.commands.baselines import baselines
from emoray.cli.commands.check import check
from emoray.cli.commands.combine import combine
from emoray.cli.commands.compare import compare
from emoray.cli.commands.evaluate import evaluate
from emoray.cli.commands.export import export
from emoray.cli.commands.inspect import inspect
from emoray.cli.commands.predict import predict
from emoray.cli.commands.serve import serve
from emoray.cli.commands.suggest import suggest
from emoray.cli.commands.train import train
from emoray.cli.commands.tune import tune
from emoray.errors import TrainingError, UserError
from emoray.system import check_system

_NEED_RAY = train, tune, baselines, serve, check


def _after_system_check(command: Callable[..., None]) -> Callable[..., None]:
    @wraps(command)
    def checked(**options: object) -> None:
        check_system()
        command(**options)

    return checked


app = typer.Typer(
    help="Turn labelled text into an ensemble of small transformers, and serve it.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for command in (
    *(train, predict, serve, evaluate, compare, suggest, audit),
    *(inspect, combine, tune, baselines, export, check),
):
    app.command()(_after_system_check(command) if command in _NEED_RAY else command)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"emoray {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    # So that `kill` cleans up as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if isinstance(sys.stdout, TextIOWrapper):
        # A terminal's encoding may lack some characters of a user's texts.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app()
    except (UserError, TrainingError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(1 if isinstance(error, TrainingError) else 2)
