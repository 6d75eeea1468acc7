"""What `emoray compare` prints."""

from collections import Counter

from emoray.cli.output import one_line, print_table, stdout
from emoray.data.wording import counted
from emoray.evaluation.comparison import Comparison, Gap
from emoray.evaluation.metrics import Metric
from emoray.evaluation.wording import METRIC_NAMES, p_value, percent, signed, signed_span, whole

_MOST_LABELS = 20
_MOST_CHANGES = 10
_HEADINGS = "A", "B", "B − A", "95% interval"


def print_differences(result: Comparison, metric: Metric) -> None:
    stdout.print(f"A: {result.a.path}\nB: {result.b.path}", soft_wrap=True)
    speeds = ["texts/s", whole(result.a.texts_per_second), whole(result.b.texts_per_second)]
    print_table(
        [counted(result.rows, "text"), *_HEADINGS],
        [*([METRIC_NAMES[name], *_cells(gap)] for name, gap in result.scores.items()), speeds],
    )
    largest = sorted(result.per_label, key=lambda gap: -abs(gap.difference.value))[:_MOST_LABELS]
    print_table(
        ["F1 by label", "texts", *_HEADINGS],
        [
            [one_line(gap.label), whole(gap.support), *_cells(gap)]
            for gap in sorted(largest, key=lambda gap: gap.difference.value)
        ],
    )
    if len(largest) < len(result.per_label):
        stdout.print(f"These are the {len(largest)} labels that differ most.")
    if result.changed:
        # What B got wrong comes first, since that is what replacing A would cost.
        shown = sorted(result.changed, key=lambda change: change.right)[:_MOST_CHANGES]
        rows = [
            [one_line(each.text), *(one_line(", ".join(own) or "(none)") for own in answers)]
            for each in shown
            for answers in [(each.given, each.a, each.b)]
        ]
        print_table(["changed text", "given", "A", "B"], rows, words=4)
    right = Counter(change.right for change in result.changed)
    rest = " --json lists them all." if len(result.changed) > _MOST_CHANGES else ""
    stdout.print(
        f"\nThe answer changed for {counted(len(result.changed), 'text')}. B alone is right on "
        f"{right['b']:,}, and A alone on {right['a']:,}.{rest}\n{_verdict(result, metric)}"
    )


def _cells(gap: Gap) -> list[str]:
    difference = gap.difference
    return [percent(gap.a), percent(gap.b), signed(difference.value), signed_span(difference)]


def _verdict(result: Comparison, metric: Metric) -> str:
    gap = result.scores[metric]
    points = f"{percent(abs(gap.difference.value))} points of {METRIC_NAMES[metric]}"
    if not gap.significant:
        return f"Neither is clearly better: {points} is within noise ({p_value(gap.p_value)})."
    winner = "B" if gap.difference.value > 0 else "A"
    return f"{winner} is better by {points}, which is more than noise ({p_value(gap.p_value)})."
