"""`emoray evaluate`."""

from typing import Annotated

from typer import Option

from emoray.cli.reading import (
    Encoding,
    Header,
    LabelColumns,
    LabelNames,
    ScoredData,
    TextColumn,
    read_options,
)
from emoray.cli.run_options import Device, ModelPath, Precision


def evaluate(
    path: ModelPath,
    data: ScoredData,
    as_json: Annotated[
        bool, Option("--json", help="Print the scores, from 0 to 1, as JSON.")
    ] = False,
    full: Annotated[bool, Option("--full", help="Ask every member, skipping the cascade.")] = False,
    device: Device = None,
    precision: Precision = "auto",
    text_column: TextColumn = None,
    label_columns: LabelColumns = None,
    label_names: LabelNames = None,
    header: Header = None,
    encoding: Encoding = None,
) -> None:
    """Score what `emoray predict` answers on labelled texts."""
    options = read_options(locals())
    from emoray.cli.output import note, one_line, print_table
    from emoray.data.wording import counted
    from emoray.evaluation.wording import METRIC_NAMES, percent, span, whole
    from emoray.model.model import load
    from emoray.pipelines.evaluate import evaluate

    result = evaluate(load(path, device, precision=precision), data, options, full, note)
    if as_json:
        print(result.model_dump_json(indent=1))
        return
    print_table(
        [counted(result.rows, "text"), "score", "95% interval"],
        [[METRIC_NAMES[name], percent(s.value), span(s)] for name, s in result.scores.items()]
        + [["calibration error", f"{result.calibration_error:.3f}", ""]],
    )
    print_table(
        ["label", "texts", "precision", "recall", "F1"],
        [
            [
                one_line(row.label),
                whole(row.support),
                *map(percent, (row.precision, row.recall, row.f1)),
            ]
            for row in result.per_label
        ],
    )
