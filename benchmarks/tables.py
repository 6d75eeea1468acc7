"""Tables in the form that docs/benchmarks.md has them."""

from emoray.evaluation.bootstrap import Interval
from emoray.evaluation.wording import percent, span


def with_interval(score: dict) -> str:
    interval = Interval(**score)
    return f"{percent(interval.value)} ({span(interval)})"


def print_table(header: list[str], rows: list[list[str]]) -> None:
    print(f"\n| {' | '.join(header)} |\n|---|{'--:|' * (len(header) - 1)}")
    for row in rows:
        print(f"| {' | '.join(row)} |")
