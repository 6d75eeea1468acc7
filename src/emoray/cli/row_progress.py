"""How far scoring has come: a bar on a terminal, and a line now and then in a log."""

import time
from contextlib import AbstractContextManager, nullcontext
from datetime import timedelta

from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table

from emoray.cli.output import note, stderr
from emoray.model.batch import Scored

_SECONDS_BETWEEN_LINES = 10


class RowProgress:
    def __init__(self, total: int | None, shown: bool = True) -> None:
        self.done = 0
        self._total, self._shown = total, shown
        self._started = time.monotonic()
        self._next_line: float = _SECONDS_BETWEEN_LINES
        self._first: tuple[int, float] | None = None

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    def track(self, scored: Scored) -> Scored:
        with self.showing():
            for rows, predictions in scored:
                yield rows, predictions
                self.advance(len(rows.texts))

    def showing(self) -> AbstractContextManager[object]:
        bar = Live(console=stderr, get_renderable=self._bar, transient=True, redirect_stdout=False)
        return bar if self._shown and stderr.is_interactive else nullcontext()

    def advance(self, rows: int) -> None:
        self.done += rows
        self._first = self._first or (self.done, self.seconds)
        if self._shown and not stderr.is_interactive and self.seconds > self._next_line:
            self._next_line = self.seconds + _SECONDS_BETWEEN_LINES
            note(self._describe())

    def _bar(self) -> Table:
        grid = Table.grid(padding=(0, 1))
        grid.add_row(ProgressBar(self._total, self.done, width=20), self._describe())
        return grid

    def _describe(self) -> str:
        parts = [f"{self.done:,}{f' of {self._total:,}' if self._total else ''} rows"]
        # The first chunk waits for the model to load, so the speed is taken after it.
        if self._first and self.done > self._first[0]:
            speed = (self.done - self._first[0]) / (self.seconds - self._first[1])
            parts.append(f"{speed:,.0f} a second")
            if self._total:
                parts.append(f"{timedelta(seconds=round((self._total - self.done) / speed))} left")
        return ", ".join(parts)
