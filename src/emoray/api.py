"""Training from Python."""

from pathlib import Path
from typing import Any, Unpack

from emoray.cli.progress import TerminalView
from emoray.model.model import Model, load
from emoray.pipelines.request import RunOptions, check_request
from emoray.pipelines.train import train_ensemble
from emoray.runs.progress import ProgressView
from emoray.system import check_system


def train(
    data: Any, out: str | Path, *, quiet: bool = False, **options: Unpack[RunOptions]
) -> Model:
    """Train an ensemble into the folder `out`, and return it.

    `data` is a file, a folder, a URI, a hub id, a DataFrame, a Dataset, or a list of those.
    `options` are those of `emoray train`. Progress goes to standard error unless `quiet` is set.
    """
    check_system()
    request = check_request(data, out, options, needs_labels=False)
    train_ensemble(request, ProgressView() if quiet else TerminalView())
    return load(out)
