"""`emoray tune`."""

from dataclasses import replace
from itertools import groupby
from typing import TYPE_CHECKING, Annotated

from typer import Context, Option

from emoray.cli.plan import DryRun, print_plan
from emoray.cli.run_options import Ask, with_run_options

if TYPE_CHECKING:
    from emoray.evaluation.records import TrialRecord


@with_run_options
def tune(
    ask: Ask,
    *,
    context: Context,
    trials: Annotated[
        int | None, Option(metavar="N", help="For each member. By default 12, without --minutes.")
    ] = None,
    minutes: Annotated[float | None, Option(metavar="M", help="For the whole search.")] = None,
    baselines: Annotated[
        bool, Option("--baselines", help="Also tune the LoRA baselines that the config names.")
    ] = False,
    dry_run: DryRun = False,
) -> None:
    """Search learning rates and class weights, and keep the winners. Run it again to resume."""
    from emoray.cli.output import stdout
    from emoray.cli.progress import TerminalView
    from emoray.cli.results import print_comparison
    from emoray.cluster.launcher import raise_failures
    from emoray.pipelines.baselines.settings import with_flags
    from emoray.pipelines.tuning.tune import plan, tunable_jobs, tune_ensemble
    from emoray.pipelines.tuning.winners import CONFIG_FILE, with_budget

    request = ask(for_tuning=True)
    config = with_budget(request.config, trials=trials, minutes=minutes)
    # A plan ends with the time of one training, which says nothing of a search.
    config = config.model_copy(update={"plan": config.plan[:-1]})
    if baselines:
        settings = with_flags(config.baselines, [], {"epochs": context.params["epochs"]})
        config = config.model_copy(update={"baselines": settings})
    request = replace(request, config=config)
    if dry_run:
        jobs = tunable_jobs(*plan(request, TerminalView(), baselines))
        print_plan(request, jobs * request.config.tuning.trials_at_once)
        return
    report, failures = tune_ensemble(request, TerminalView(), baselines)
    folder = request.folder
    _print_winners(report.trials)
    print_comparison(report, folder)
    stdout.print(f"Config: {folder.shown(folder.tuning / CONFIG_FILE)}", soft_wrap=True)
    raise_failures(failures)


def _print_winners(records: list[TrialRecord]) -> None:
    from emoray.cli.output import print_table, stdout
    from emoray.evaluation.wording import METRIC_NAMES, percent

    rows, choices = [], []
    for member, group in groupby(records, lambda trial: trial.member):
        trials = list(group)
        winner = next(trial for trial in trials if trial.winner)
        share = sum(trial.steps for trial in trials) / sum(trial.full_steps for trial in trials)
        scores = percent(trials[0].score), percent(winner.score)
        rows.append([member, str(len(trials)), f"{share:.0%}", *scores])
        values = [
            f"{name} {value if isinstance(value, str) else format(value, '.4g')}"
            for name, value in winner.values.items()
        ]
        choices.append(f"{member}: trial {winner.number}, {', '.join(values)}")
    print_table(
        [
            f"held-out {METRIC_NAMES[records[0].metric]}",
            "trials",
            "steps taken",
            "preset",
            "winner",
        ],
        rows,
    )
    stdout.print("\n" + "\n".join(choices), soft_wrap=True)
