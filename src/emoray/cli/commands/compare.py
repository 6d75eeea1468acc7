"""`emoray compare`."""

from typing import Annotated

from typer import Argument, Option

from emoray.cli.reading import (
    Encoding,
    Header,
    LabelColumns,
    LabelNames,
    ScoredData,
    TextColumn,
    read_options,
)
from emoray.cli.run_options import Device


def compare(
    first: Annotated[str, Argument(metavar="DIR_A", help="The model that you have.")],
    second: Annotated[str, Argument(metavar="DIR_B", help="The one that may replace it.")],
    data: ScoredData,
    as_json: Annotated[
        bool, Option("--json", help="Print it all as JSON, with every text that changed.")
    ] = False,
    full: Annotated[bool, Option("--full", help="Ask every member, skipping the cascade.")] = False,
    device: Device = None,
    text_column: TextColumn = None,
    label_columns: LabelColumns = None,
    label_names: LabelNames = None,
    header: Header = None,
    encoding: Encoding = None,
) -> None:
    """Score two models on the same labelled texts, and say which is better."""
    options = read_options(locals())
    from emoray.cli.comparison import print_differences
    from emoray.cli.output import note
    from emoray.model.model import load
    from emoray.pipelines.evaluate import compare

    models = [(path, load(path, device)) for path in (first, second)]
    result = compare(models, data, options, full, note)
    if as_json:
        print(result.model_dump_json(indent=1))
    else:
        print_differences(result, models[1][1].manifest.config.get("metric", "macro-f1"))
