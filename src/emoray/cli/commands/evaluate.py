"""`emoray evaluate`."""

from typing import Annotated

from typer import Argument, Option

from emoray.cli.reading import Encoding, Header, LabelColumns, LabelNames, TextColumn, read_options
from emoray.cli.run_options import Device, ModelPath


def evaluate(
    path: ModelPath,
    data: Annotated[
        str, Argument(metavar="DATA", help="Labelled texts. If it has splits, the test split.")
    ],
    as_json: Annotated[
        bool, Option("--json", help="Print the scores, from 0 to 1, as JSON.")
    ] = False,
    full: Annotated[bool, Option("--full", help="Ask every member, skipping the cascade.")] = False,
    device: Device = None,
    text_column: TextColumn = None,
    label_columns: LabelColumns = None,
    label_names: LabelNames = None,
    header: Header = None,
    encoding: Encoding = None,
) -> None:
    """Score what `emoray predict` answers on labelled texts."""
    from emoray.blank import is_blank
    from emoray.cli.output import note
    from emoray.cli.results import print_table
    from emoray.data.labelled.held_out import load_labelled
    from emoray.data.wording import counted
    from emoray.errors import UserError
    from emoray.evaluation import scoring
    from emoray.evaluation.wording import METRIC_NAMES, percent, span, whole
    from emoray.model.model import load
    from emoray.runs.stored_dataset import count_trained_on

    options = read_options(locals())
    model = load(path, device)
    split, notes = load_labelled(
        data,
        labels=model.labels,
        task=model.task,
        options=options,
        conventions=model.manifest.conventions,
    )
    for message in notes:
        note(message)
    filled = [row for row, text in enumerate(split.texts) if not is_blank(text)]
    if not filled:
        raise UserError(f"Every text in {data} is blank. Name their column with --text-column.")
    if blanks := len(split) - len(filled):
        note(f"Skipped {counted(blanks, 'row')} whose text has only invisible characters.")
        split = split.take(filled)
    if seen := count_trained_on(model, split.texts):
        note(
            f"The model was trained on {seen:,} of these {counted(len(split), 'text')}, which "
            "flatters the scores. Its report has those of held-out texts."
        )
    probabilities = model.predict_proba(split.texts, full)
    decisions = model.ensemble.decide(probabilities)
    result = scoring.evaluate(model.task, model.labels, split.targets, probabilities, decisions)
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
            [row.label, whole(row.support), *map(percent, (row.precision, row.recall, row.f1))]
            for row in result.per_label
        ],
    )
