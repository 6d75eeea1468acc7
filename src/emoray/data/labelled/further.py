"""Files that come after the first. Their rows join its training split, in whatever layout."""

from dataclasses import dataclass, replace

from emoray.data.cells import is_number, key
from emoray.data.columns.choosing import Columns, choose_columns
from emoray.data.dataset import SPLIT_NAMES
from emoray.data.formats.tools import suggestions
from emoray.data.labelled.examples import Examples, label_reader, read_examples
from emoray.data.labelled.sheet import Sheet
from emoray.data.labels.naming import Naming
from emoray.data.labels.scheme import Scheme, Targets
from emoray.data.names import names_label, split_named
from emoray.data.options import ReadOptions
from emoray.data.sources import Source
from emoray.data.wording import quoted
from emoray.errors import UserError
from emoray.tasks import MULTI_LABEL, SINGLE_LABEL

_HOW_TO_NAME = "If it has labels, name that column `label`, and the texts' `text`."


def refuse_held_out(sources: list[Source]) -> None:
    """`train *.csv` must not learn from `test.csv`."""
    for source in sources if len(sources) > 1 else ():
        if (split := split_named(source.name.rpartition("/")[2])) in SPLIT_NAMES[1:]:
            raise UserError(
                f"{source.name} is named like a {split} split, and would be learnt from. Give it "
                f"as --{split} FILE or, to train on it, rename it."
            )


@dataclass
class FurtherFile:
    sheet: Sheet
    columns: Columns
    has_blanks_to_fill: bool
    """Whether a blank cell is one that nobody has labelled, even if texts can have no label."""

    @classmethod
    def of(cls, sheet: Sheet, first: Columns, scheme: Scheme, options: ReadOptions) -> FurtherFile:
        """It takes the first file's columns where it has them, and otherwise finds its own."""
        table = sheet.table
        if table.has_header:
            has_text = sheet.find(first.text) and not table.text_candidates
            has_labels = all(map(sheet.find, first.labels)) and not table.label_candidates
            options = ReadOptions(
                text_column=first.text if has_text else None,
                label_columns=tuple(first.labels) if has_labels else (),
            )
        try:
            columns = choose_columns(sheet, options)
        except UserError as error:
            cause = str(error).split(". ")[0]
            raise UserError(f"{cause}. {_HOW_TO_NAME}") from None
        cells, nones = sheet.columns[columns.labels[0]], []
        if scheme.task is MULTI_LABEL and suggestions.NONE not in scheme.positions():
            nones = [row for row, cell in enumerate(cells) if suggestions.says_none(cell)]
        for row in nones if len(columns.labels) == 1 else ():
            cells[row] = ()
        return cls(sheet, columns, bool(table.tool or nones))

    def extend(self, scheme: Scheme, naming: Naming | None, options: ReadOptions) -> Scheme:
        """Add the labels that only this file has, and note them."""
        reader = label_reader([(self.sheet, self.columns)], self.columns.labels)
        name, notes = self.sheet.table.name, self.sheet.table.notes
        notes.append(f"From {name}: {self.columns.describe(self.sheet.table)}")
        if scheme.task is SINGLE_LABEL and not options.task:
            as_lists = reader.targets(replace(scheme, task=MULTI_LABEL))
            if (as_lists.flags.sum(axis=1) > 1).any():
                raise UserError(
                    f"Some rows of {name} have several labels, and those of the first file have "
                    "one. Leave one in each, or add --task multi-label."
                )
        targets = reader.targets(scheme)
        if not (new := sorted(targets.unknown, key=key)):
            return scheme
        self._refuse_other_values(targets, scheme)
        if naming and not naming.guessed:
            raise UserError(
                f"{name} has labels that {naming.origin} lacks: {quoted(new)}. Add them."
            )
        notes.append(f"{name} has labels that the first file lacks: {quoted(new)}.")
        return replace(scheme, labels=[*scheme.labels, *new])

    def examples(self, scheme: Scheme) -> Examples:
        if self.has_blanks_to_fill:
            scheme = replace(scheme, blank_means_none=False)
        return read_examples(self.sheet, self.columns, self.columns.labels, scheme, held_out=False)

    def _refuse_other_values(self, targets: Targets, scheme: Scheme) -> None:
        """A file may be all of a new label, but then its column must say that it holds labels."""
        if targets.has_unknown.sum() <= targets.flags.any(axis=1).sum():
            return
        kinds = {is_number(key(label)) for label in (*targets.unknown, *scheme.labels)}
        if len(kinds) > 1 or not names_label(self.columns.labels[0]):
            raise UserError(
                f"In {self.sheet.table.name}, column {self.columns.labels[0]!r} has "
                f"{quoted(targets.unknown)}, and the first file's labels are "
                f"{quoted(scheme.labels)}. Use the same labels in both. {_HOW_TO_NAME}"
            )
