"""A whole search: from a checked request to a model of the winners, a config and a report."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from emoray.cluster.launcher import Launcher, raise_failures
from emoray.data.wording import counted
from emoray.errors import UserError
from emoray.pipelines.baselines.compare import Comparison, finish_baselines, plan_comparison
from emoray.pipelines.baselines.jobs import Baseline
from emoray.pipelines.baselines.results import guard_baselines
from emoray.pipelines.request import Request
from emoray.pipelines.train import guard_existing_model, make_model
from emoray.pipelines.tuning.search import Search, open_searches
from emoray.pipelines.tuning.trials import TUNE
from emoray.pipelines.tuning.winners import with_winners, write_config
from emoray.runs.cleanup import claim, cleaning_up_after
from emoray.runs.jobs import plan_jobs
from emoray.runs.progress import ProgressView
from emoray.training.job import Job


def tune_ensemble(request: Request, view: ProgressView, baselines: bool = False) -> Comparison:
    """With `baselines`, the LoRA baselines are tuned too, and all baselines join the report."""
    members, rivals = plan(request, view, baselines)
    jobs, folder = tunable_jobs(members, rivals), request.folder
    names = [job.name for job in members]
    with request.launcher(view) as launcher, cleaning_up_after(folder, TUNE):
        searches = open_searches(jobs, request.config, folder)

        def plan_winners() -> tuple[Request, list[Job], list[Baseline]]:
            tuned = replace(request, config=with_winners(request.config, searches, names))
            members, rivals = plan(tuned, ProgressView(), baselines)
            guard_existing_model(tuned, members, searched=True)
            guard_baselines(tuned, rivals, ensemble=True)
            return tuned, members, rivals

        if unfinished := [search for search in searches if search.wants_trial]:
            _guard_before_search(request)
            # For its guards: a refusal should come now, not after the search.
            plan_winners()
            _search(launcher, unfinished)
        for search in searches:
            search.check_for_winner(folder)
        lost = {search.job.name: search.failure for search in searches if search.failure}
        _raise_for_members(lost, names)

        tuned, members, rivals = plan_winners()
        write_config(folder, tuned.config)
        claim(folder, TUNE, [job.key for job in members])
        failures = (
            finish_baselines(request, launcher, rivals, members)
            if baselines
            else launcher.finish(members)
        )
        _raise_for_members(failures, names)
        return Comparison(make_model(request, launcher, tuned.config, members), lost | failures)


def plan(request: Request, view: ProgressView, baselines: bool) -> tuple[list[Job], list[Baseline]]:
    if baselines:
        return plan_comparison(request, view, None, ensemble=True)
    return plan_jobs(request.dataset, request.config), []


def tunable_jobs(members: Sequence[Job], baselines: Sequence[Baseline]) -> list[Job]:
    jobs = [job for job in members if job.kind.trains_in_steps and job.fold is None]
    jobs += [baseline.jobs["lora"] for baseline in baselines if "lora" in baseline.jobs]
    if not jobs:
        raise UserError(
            "There is nothing to tune: the linear member has no learning rate. "
            "Add a transformer with --member, or use `emoray train`."
        )
    return jobs


def _guard_before_search(request: Request) -> None:
    if request.folder.manifest() and not request.overwrite:
        raise UserError(
            f"{request.folder.name} already holds a model, which this search would replace. Add "
            "--overwrite (trials that have run are kept), or choose another --out."
        )


def _search(launcher: Launcher, searches: Sequence[Search]) -> None:
    from emoray.pipelines.tuning.coordinator import TrialCoordinator

    for search in searches:
        if search.stored.trials:
            kept = counted(len(search.stored.records()), "trial")
            launcher.view.note(f"Resuming the search for {search.job.name}, with {kept} done.")
    launcher.run_trials(partial(TrialCoordinator, searches))


def _raise_for_members(failures: dict[str, Exception], names: Sequence[str]) -> None:
    """A baseline that fails does not cost the user the model."""
    raise_failures({name: error for name, error in failures.items() if name in names})
