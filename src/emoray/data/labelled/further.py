"""Files that come after the first. Their rows join its training split, in whatever layout."""

from dataclasses import replace

from emoray.data.cells import key
from emoray.data.columns.choosing import Columns, choose_columns
from emoray.data.labelled.examples import label_reader
from emoray.data.labelled.sheet import Sheet
from emoray.data.labels.naming import Naming
from emoray.data.labels.scheme import Scheme
from emoray.data.options import ReadOptions
from emoray.data.wording import quoted
from emoray.errors import UserError
from emoray.tasks import MULTI_LABEL, SINGLE_LABEL


def columns_of(sheet: Sheet, first: Columns, options: ReadOptions) -> Columns:
    """Those of the first file, where this one has them."""
    table = sheet.table
    has_names = table.has_header and not first.text.isdigit()

    def has(name: str) -> bool:
        return bool(sheet.find(name)) and (has_names or not table.has_header)

    text = first.text if has(first.text) and not table.text_candidates else None
    labels = first.labels if all(map(has, first.labels)) and not table.label_candidates else []
    own = {"text_column": text, "label_columns": tuple(labels)}
    return choose_columns(sheet, options.model_copy(update=own))


def with_labels_of(
    sheet: Sheet, columns: Columns, scheme: Scheme, naming: Naming | None, options: ReadOptions
) -> tuple[Scheme, list[str]]:
    """Add the labels that only this file has, and note them."""
    reader, name = label_reader([(sheet, columns)], columns.labels), sheet.table.name
    if scheme.task is SINGLE_LABEL and not options.task:
        as_lists = reader.targets(replace(scheme, task=MULTI_LABEL))
        if (as_lists.flags.sum(axis=1) > 1).any():
            raise UserError(
                f"Some rows of {name} have several labels, and those of the first file have one. "
                "Leave one in each, or add --task multi-label."
            )
    if not (new := sorted(reader.targets(scheme).unknown, key=key)):
        return scheme, []
    if naming and not naming.guessed:
        raise UserError(f"{name} has labels that {naming.origin} lacks: {quoted(new)}. Add them.")
    note = f"{name} has labels that the first file lacks: {quoted(new)}."
    return replace(scheme, labels=[*scheme.labels, *new]), [note]
