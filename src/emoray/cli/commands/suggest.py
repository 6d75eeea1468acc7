"""`emoray suggest`."""

from typing import Annotated

from typer import Argument, Option

from emoray.cli.reading import Encoding, Header, TextColumn, read_options
from emoray.cli.run_options import Device, ModelPath


def suggest(
    path: ModelPath,
    texts: Annotated[
        str, Argument(metavar="TEXTS", help="A table, or one text on each line. '-' is a pipe.")
    ],
    count: Annotated[int, Option(metavar="N", min=1, help="How many to suggest.")] = 100,
    output: Annotated[
        str | None,
        Option(metavar="FILE", help="A new .csv, .tsv, .jsonl or .parquet. By default, print CSV."),
    ] = None,
    device: Device = None,
    text_column: TextColumn = None,
    header: Header = None,
    encoding: Encoding = None,
) -> None:
    """Pick the texts that are most worth labelling next, as a file to fill in."""
    options = read_options(locals())
    from emoray.cli.output import note
    from emoray.cli.row_progress import RowProgress
    from emoray.data.output.writing import sheet_writer
    from emoray.data.unlabelled import Texts
    from emoray.data.wording import counted
    from emoray.model.model import load
    from emoray.pipelines.labelling.suggest import suggest

    model = load(path, device)
    with sheet_writer(output) as write:
        file = Texts(texts, options, model.manifest.conventions, split="train")
        for message in file.notes:
            note(message)
        with (progress := RowProgress(file.count())).showing():
            table = suggest(model, file, count, note, progress.advance)
        write(table)
    how = " with commas between labels, or `none`" if model.task.independent_labels else ""
    note(
        f"Suggested {counted(len(table), 'text')}. Fill in the column {table.column_names[1]!r}"
        f"{how}, and give the file to `emoray train` after your other data."
    )
