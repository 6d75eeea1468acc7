"""`emoray predict`."""

import sys
from contextlib import ExitStack
from typing import Annotated

from typer import Argument, Option

from emoray.cli.reading import Encoding, Header, TextColumn
from emoray.cli.run_options import ModelPath
from emoray.errors import UserError


def predict(
    path: ModelPath,
    texts: Annotated[list[str] | None, Argument(metavar="[TEXT]...")] = None,
    source: Annotated[
        str | None,
        Option("--input", metavar="FILE", help="A table, or one text on each line. '-' is a pipe."),
    ] = None,
    output: Annotated[
        str | None,
        Option(
            metavar="FILE",
            help="Write the rows with their predictions to a .csv, .tsv, .jsonl or .parquet file.",
        ),
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Give a line of JSON for each text.")] = False,
    explain: Annotated[bool, Option("--explain", help="Add each member's scores.")] = False,
    full: Annotated[bool, Option("--full", help="Ask every member about every text.")] = False,
    text_column: TextColumn = None,
    header: Header = None,
    encoding: Encoding = None,
) -> None:
    """Predict labels for texts, for a file, or for what is piped in."""
    from emoray.cli.prediction_lines import json_lines, plain_lines, print_until_unread
    from emoray.model.batch import Question, Rows, score_here
    from emoray.model.model import load

    if texts and source:
        raise UserError("Give texts or --input, not both.")
    if not texts and not source and sys.stdin.isatty():
        raise UserError("There is nothing to predict on. Give texts or --input FILE.")
    model = load(path)
    with ExitStack() as stack:
        if output:
            from emoray.data.writing import table_writer

            writer = stack.enter_context(table_writer(output))
        if texts:
            chunks = Rows(texts).chunks()
        else:
            from emoray.data.unlabelled import read_texts

            batches = read_texts(
                source or "-", text_column=text_column, header=header, encoding=encoding
            )
            chunks = (c for each in batches for c in Rows(each.texts, each.columns).chunks())
        scored = score_here(model, chunks, Question(explain, full))
        if output:
            from emoray.model.columns import with_predictions

            for rows, predictions in scored:
                writer.write(with_predictions(rows, predictions, model, explain))
        else:
            print_until_unread(json_lines(scored) if as_json else plain_lines(scored, model.labels))
