"""What `emoray predict` does. Arrow and Ray are imported only for the options that need them."""

import os
import stat
import sys
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

from emoray.cli.output import note
from emoray.cli.prediction_lines import json_lines, plain_lines, print_until_unread
from emoray.cli.row_progress import RowProgress
from emoray.data.options import ReadOptions
from emoray.data.wording import counted, quoted
from emoray.errors import UserError
from emoray.model.batch import Rows, Scored, score_here
from emoray.model.model import Model, load
from emoray.model.question import Question

if TYPE_CHECKING:
    from emoray.data.unlabelled import Texts

_NOTHING_GIVEN = "There is nothing to predict on. Give texts, or --input FILE, or pipe texts in."
_DATA_SUFFIXES = (".csv", ".tsv", ".txt", ".json", ".jsonl", ".parquet", ".xlsx", ".gz")


@dataclass(frozen=True)
class PredictCommand:
    path: str
    revision: str | None
    texts: list[str]
    source: str | None
    reading: ReadOptions
    question: Question
    address: str | None
    device: str | None
    precision: str

    def __post_init__(self) -> None:
        if self.texts and self.source is not None:
            raise UserError("Give texts or --input, not both.")
        if self.texts and self.reading != ReadOptions():
            raise UserError("--text-column, --header and --encoding describe an --input file.")
        if self.source == "" or (not self.texts and not self.source and sys.stdin.isatty()):
            raise UserError(_NOTHING_GIVEN)
        if self.address and self.device not in (None, "cpu", "cuda"):
            raise UserError("With --address, Ray hands out the GPUs. Give --device cpu or cuda.")
        if len(self.texts) == 1 and (self.texts[0] == "-" or _is_data_file(self.texts[0])):
            note(f"Took {self.texts[0]!r} as a text. To read from it, put --input before it.")

    def print(self, as_json: bool) -> None:
        model = self._load()
        file = self._open(model)
        # A bar would garble predictions that go to the terminal, or to a pipe that leads there.
        progress = RowProgress(None, shown=not sys.stderr.isatty() or _prints_to_file())
        with self._scoring(model, file, progress) as scored:
            plain = plain_lines(scored, model.labels, self.question.top_k is not None)
            print_until_unread(json_lines(scored) if as_json else plain)

    def write(self, output: str, as_json: bool) -> None:
        from emoray.data.output.writing import check_apart, table_writer
        from emoray.model.columns import Columns
        from emoray.storage.location import locate

        if as_json and not output.lower().endswith(".jsonl"):
            raise UserError("With --json, end the name of --output in .jsonl.")
        if not self.texts:
            check_apart(self.source or "-", output)
        model = self._load()
        columns = Columns(model, self.question, as_json)
        with table_writer(output) as writer:
            file = self._open(model)
            # Counting also finds a broken row now, before it can undo hours of scoring.
            progress = RowProgress(file.count() if file else len(self.texts))
            with self._scoring(model, file, progress) as scored:
                for rows, predictions in scored:
                    writer.write(columns.beside(rows, predictions))
        if columns.ending:
            note(f"The input has columns named like ours, so ours end in {columns.ending}.")
        if columns.renamed:
            note(f"The input has columns named like ours, so ours are {quoted(columns.renamed)}.")
        written = counted(progress.done, "row")
        note(f"Wrote {written} to {locate(output).name} in {progress.seconds:.1f} s.")

    def _load(self) -> Model:
        device = None if self.address else self.device
        model = load(self.path, device, revision=self.revision, precision=self.precision)
        if warning := model.builder_for(self.question.full).warning(self.question.accuracy):
            note(warning)
        return model

    def _open(self, model: Model) -> Texts | None:
        if self.texts:
            return None
        from emoray.data.unlabelled import Texts

        file = Texts(self.source or "-", self.reading, model.manifest.conventions)
        if not self.source and file.is_empty():
            raise UserError(_NOTHING_GIVEN)
        for message in file.notes:
            note(message)
        return file

    @contextmanager
    def _scoring(self, model: Model, file: Texts | None, progress: RowProgress) -> Iterator[Scored]:
        blocks = (Rows(b.texts, b.columns) for b in file) if file else [Rows(self.texts)]
        chunks = (chunk for rows in blocks for chunk in rows.chunks())
        with ExitStack() as stack:
            if self.address:
                from emoray.cli.ray_log import temporary_log
                from emoray.cluster.scoring import score_on_ray

                log = stack.enter_context(temporary_log("predict"))
                note(f"Ray's log is {log}.")
                on_ray = score_on_ray(model, chunks, self.question, self.address, log, self.device)
                scored = stack.enter_context(on_ray)
            else:
                scored = score_here(model, chunks, self.question)
            yield stack.enter_context(closing(progress.track(scored)))


def _is_data_file(text: str) -> bool:
    return text.lower().endswith(_DATA_SUFFIXES) and os.path.isfile(text)  # noqa: PTH113


def _prints_to_file() -> bool:
    return stat.S_ISREG(os.fstat(sys.stdout.fileno()).st_mode)
