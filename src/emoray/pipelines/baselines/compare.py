"""Language models on the ensemble's split, by themselves or while the ensemble trains."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from emoray.cluster.launcher import Launcher, raise_failures
from emoray.config.language_models import BaselineSettings
from emoray.data.dataset import Dataset
from emoray.errors import UserError
from emoray.evaluation.report.build import BaseReport, build_baseline_report
from emoray.pipelines.assemble import replacing_report
from emoray.pipelines.baselines.jobs import Baseline, plan_baselines
from emoray.pipelines.baselines.results import (
    guard_baselines,
    store_baselines,
    stored_baselines,
    unstored_jobs,
)
from emoray.pipelines.combine import reassemble
from emoray.pipelines.request import Request
from emoray.pipelines.train import guard_existing_model, make_model
from emoray.pipelines.tuning.trials import stored_trials
from emoray.runs.cleanup import baseline_owner, claim, cleaning_up_after
from emoray.runs.jobs import plan_jobs
from emoray.runs.progress import ProgressView
from emoray.runs.stored_dataset import read_dataset
from emoray.training.job import Job


class Comparison(NamedTuple):
    report: BaseReport
    """A whole `Report` if the folder holds an ensemble."""
    failures: dict[str, Exception]
    """The baselines that were refused, and their jobs that failed, by name."""


def compare(
    request: Request,
    view: ProgressView,
    settings: BaselineSettings | None = None,
    ensemble: bool = False,
) -> Comparison:
    """Run the baselines, with `ensemble` the request's members too, and write one report."""
    if not ensemble:
        request = replace(request, config=request.config.model_copy(update={"plan": ()}), plans={})
    members, baselines = plan_comparison(request, view, settings, ensemble)
    with request.launcher(view) as launcher:
        if ensemble:
            guard_existing_model(request, members)
        elif dataset := _as_the_model_split_it(request):
            view.note("The baselines take the split of the model that the folder holds.")
            request = replace(request, dataset=dataset)
            _, baselines = plan_comparison(request, ProgressView(), settings, ensemble)
        guard_baselines(request, baselines, ensemble)
        with cleaning_up_after(request.folder, "study" if ensemble else "baselines", members):
            failures = finish_baselines(request, launcher, baselines, beside=members)
            if broken := {job.name: failures[job.name] for job in members if job.name in failures}:
                raise_failures(broken)
            report = (
                make_model(request, launcher, request.config, members)
                if ensemble
                else write_report(request)
            )
            return Comparison(report, failures)


def _as_the_model_split_it(request: Request) -> Dataset | None:
    """If the folder's model has the same rows and seed, but another preset divided them."""
    folder, own, manifest = request.folder, request.dataset, request.folder.manifest()
    if not manifest or manifest.data_fingerprint == own.fingerprint():
        return None
    place = folder.stored / manifest.data_fingerprint
    if manifest.config["seed"] != request.config.seed or not place.is_dir():
        return None
    stored = read_dataset(place, own.conventions)
    return stored if stored.has_the_rows_of(own) else None


def plan_comparison(
    request: Request, view: ProgressView, settings: BaselineSettings | None, ensemble: bool
) -> tuple[list[Job], list[Baseline]]:
    """The ensemble's jobs and the baselines, before Ray starts or any weights download."""
    dataset, config = request.dataset, request.config
    settings = settings or config.baselines
    members = plan_jobs(dataset, config) if ensemble else []
    baselines = plan_baselines(dataset, settings, config.seed, [job.name for job in members])
    refusals = [str(baseline.error) for baseline in baselines if baseline.error]
    if len(refusals) == len(baselines):
        raise UserError("\n".join(refusals))
    for refusal in refusals:
        view.note(f"{refusal} The other baselines go on.")
    words = [settings.label_words.get(label, label) for label in dataset.labels]
    if settings.zero_shot and not any(letter.isalpha() for word in words for letter in word):
        view.note("The labels are numbers, so zero-shot can only guess. Give --label-names.")
    return members, baselines


def finish_baselines(
    request: Request, launcher: Launcher, baselines: Sequence[Baseline], beside: Sequence[Job] = ()
) -> dict[str, Exception]:
    """Run what is missing, along with the jobs `beside`, and store it. Give what failed."""
    folder = launcher.folder
    jobs = unstored_jobs(folder, baselines)
    for job in jobs:
        claim(folder, baseline_owner(job), [job.key])
    failures = launcher.finish([*beside, *jobs])
    store_baselines(folder, request.dataset, baselines, failures)
    return {baseline.name: baseline.error for baseline in baselines if baseline.error} | failures


def write_report(request: Request) -> BaseReport:
    """Report the stored baselines, beside the folder's ensemble if it has one."""
    folder, dataset, config = request.folder, request.dataset, request.config
    if folder.manifest():
        return reassemble(folder)
    baselines = stored_baselines(folder, dataset)
    trials = stored_trials(folder, [key for baseline in baselines for key in baseline.keys])
    report = build_baseline_report(
        dataset, baselines, metric=config.metric, seed=config.seed, trials=trials
    )
    with replacing_report(folder, report):
        return report
