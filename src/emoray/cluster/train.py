"""A whole training run: from a checked request to a model folder and its report."""

from emoray.cluster.run import Run, start_run
from emoray.config.schema import RunConfig
from emoray.errors import UserError
from emoray.evaluation.report import Report
from emoray.runs.assemble import Assembly, Contents
from emoray.runs.jobs import plan_jobs
from emoray.runs.request import Request
from emoray.runs.view import View
from emoray.training.job import Job


def train_ensemble(request: Request, view: View) -> Report:
    jobs = plan_jobs(request.dataset, request.config)
    with start_run(request, view) as run:
        guard_existing_model(request, jobs)
        run.finish_all(jobs)
        return make_model(run, request.config, jobs)


def make_model(run: Run, config: RunConfig, jobs: list[Job]) -> Report:
    """Turn the finished jobs of `config` into the folder's model and report."""
    assembly = Assembly(run.request.folder, run.request.dataset, config, Contents.of(jobs))
    report = assembly.write()
    assembly.tidy()
    return report


def guard_existing_model(request: Request, jobs: list[Job]) -> None:
    """The very command that wrote a model may run again, since it changes nothing."""
    manifest = request.folder.manifest()
    if manifest is None or request.overwrite:
        return
    same = (
        manifest.config == request.config.model_dump(mode="json")
        and manifest.data_fingerprint == request.dataset.fingerprint()
        and [member.key for member in manifest.members] == [j.key for j in jobs if j.fold is None]
        and all(map(request.folder.has_finished, jobs))
    )
    if not same:
        raise UserError(
            f"{request.folder.path} already holds a model, from other data or settings. Add "
            "--overwrite to replace it (unchanged members are kept), or choose another --out."
        )
