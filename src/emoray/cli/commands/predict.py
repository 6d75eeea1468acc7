"""`emoray predict`."""

from typing import Annotated

from typer import Argument, Option

from emoray.cli.reading import Encoding, Header, TextColumn, read_options
from emoray.cli.run_options import Accuracy, Device, ModelPath, Precision, Revision
from emoray.storage.job_paths import refuse_job_local


def predict(
    path: ModelPath,
    texts: Annotated[list[str] | None, Argument(metavar="TEXT", help="Any number.")] = None,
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
    accuracy: Accuracy = None,
    top_k: Annotated[
        int | None, Option(metavar="N", help="Give only the N highest scores.")
    ] = None,
    explain: Annotated[
        bool, Option("--explain", help="Add the words that mattered, and each member's scores.")
    ] = False,
    full: Annotated[bool, Option("--full", help="Ask every member about every text.")] = False,
    address: Annotated[
        str | None,
        Option(metavar="RAY_ADDRESS", help="Score on a Ray cluster. 'local' starts a private one."),
    ] = None,
    revision: Revision = None,
    device: Device = None,
    precision: Precision = "auto",
    text_column: TextColumn = None,
    header: Header = None,
    encoding: Encoding = None,
) -> None:
    """Predict labels for texts, for a file, or for what is piped in."""
    from emoray.cli.predicting import PredictCommand
    from emoray.model.question import Question

    reading = read_options(locals())
    question = Question(explain, full, accuracy, top_k)
    command = PredictCommand(
        path, revision, texts or [], source, reading, question, address, device, precision
    )
    if output is None:
        command.print(as_json)
    else:
        refuse_job_local(output, "--output")
        command.write(output, as_json)
