"""`emoray predict`."""

import json
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from emoray.cli.run_options import ModelPath

if TYPE_CHECKING:
    pass


def predict(
    path: ModelPath,
    texts: Annotated[list[str] | None, Argument(metavar="[TEXT]...")] = None,
    as_json: Annotated[bool, Option("--json", help="Print a line of JSON for each text.")] = False,
    explain: Annotated[bool, Option("--explain", help="Add each member's scores.")] = False,
) -> None:
    """Predict labels for texts."""
    from emoray.model.model import load

    for prediction in load(path).classify(texts or [], explain):
        print(json.dumps(prediction) if as_json else prediction["labels"])
