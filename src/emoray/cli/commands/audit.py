"""`emoray audit`."""

from typing import TYPE_CHECKING, Annotated

from typer import Option

from emoray.cli.run_options import RunPath

if TYPE_CHECKING:
    from emoray.pipelines.labelling.audit import Audit

_MOST_ROWS_PRINTED = 20


def audit(
    path: RunPath,
    output: Annotated[
        str | None,
        Option(
            metavar="FILE", help="Write every such row to a new .csv, .tsv, .jsonl or .parquet."
        ),
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print it all as JSON.")] = False,
) -> None:
    """List the rows whose label is probably wrong, and the labels that are often confused."""
    from contextlib import nullcontext

    import pyarrow as pa

    from emoray.cli.output import note
    from emoray.data.output.writing import sheet_writer
    from emoray.data.wording import counted
    from emoray.pipelines.labelling.audit import Suspect, audit

    with sheet_writer(output) if output else nullcontext() as write:
        result = audit(path, note)
        if write:
            fields = Suspect.model_fields
            write(pa.table({n: [getattr(row, n) for row in result.suspects] for n in fields}))
    if as_json:
        print(result.model_dump_json(indent=1))
    else:
        _print(result, is_written=bool(output))
    if output:
        note(f"Wrote {counted(len(result.suspects), 'row')} to {output}.")


def _print(result: Audit, is_written: bool) -> None:
    from emoray.cli.output import one_line, print_table, stdout
    from emoray.data.wording import counted

    def named(labels: list[str]) -> str:
        return one_line(", ".join(labels) or "(none)")

    for row in result.suspects[:_MOST_ROWS_PRINTED]:
        place = f"{one_line(row.file, None)}:{row.line}" if row.file else row.split
        lines = (
            f"{place}: {named(row.given)}, but likely {named(row.likely)}",
            one_line(row.text, 200),
        )
        stdout.print("\n    ".join(lines), soft_wrap=True)
    if result.confused:
        pairs = [[*map(one_line, pair.labels), f"{pair.rows:,}"] for pair in result.confused]
        print_table(["often confused", "with", "rows"], pairs, words=2)
    found = f"\n{len(result.suspects):,} of {counted(result.rows, 'row')} may have the wrong label."
    if len(result.suspects) > _MOST_ROWS_PRINTED and not is_written:
        found += f" These are the {_MOST_ROWS_PRINTED} most doubtful; --output FILE has them all."
    stdout.print(found + " The model errs too, so read a text before you change its label.")
