"""`emoray train`."""

from typing import Annotated

from typer import Option

from emoray.cli.plan import DryRun, print_plan
from emoray.cli.run_options import Ask, with_run_options


@with_run_options
def train(
    ask: Ask,
    minutes: Annotated[
        float | None,
        Option(metavar="M", help="A budget for the whole command. More buys larger members."),
    ] = None,
    no_labels: Annotated[
        bool, Option("--no-labels", help="DATA is texts alone, although a column could be labels.")
    ] = False,
    dry_run: DryRun = False,
) -> None:
    """Train an ensemble. Run the same command again to resume."""
    from emoray.cli.progress import TerminalView
    from emoray.cli.results import print_report
    from emoray.pipelines.train import train_ensemble
    from emoray.runs.jobs import plan_jobs

    request = ask(needs_labels=False, minutes=minutes, no_labels=no_labels)
    if dry_run:
        print_plan(request, plan_jobs(request.dataset, request.config))
    else:
        print_report(train_ensemble(request, TerminalView()), request.folder)
