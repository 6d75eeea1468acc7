"""A whole training run: from a checked request to a model folder and its report."""

from emoray.cluster.launcher import Launcher
from emoray.config.checking import checked
from emoray.config.schema import RunConfig
from emoray.errors import UserError
from emoray.evaluation.report.build import Report
from emoray.evaluation.report.from_names import NamesReport
from emoray.model.manifest import Manifest
from emoray.pipelines.assemble import Assembly
from emoray.pipelines.from_names import write_from_names
from emoray.pipelines.request import Request
from emoray.pipelines.student.distil import add_student
from emoray.pipelines.student.soft_targets import fingerprint
from emoray.runs.cleanup import claim, cleaning_up_after, release
from emoray.runs.contents import Contents
from emoray.runs.jobs import plan_jobs
from emoray.runs.progress import ProgressView
from emoray.training.job import Job


def train_ensemble(request: Request, view: ProgressView) -> Report | NamesReport:
    jobs = plan_jobs(request.dataset, request.config)
    with request.launcher(view) as launcher:
        guard_existing_model(request, jobs)
        with cleaning_up_after(request.folder, "train", jobs):
            launcher.finish_all(jobs)
            if not request.dataset.is_labelled:
                parts = request.folder, request.dataset, request.config, Contents.of(jobs)
                return write_from_names(Assembly(*parts))
            return make_model(request, launcher, request.config, jobs)


def make_model(request: Request, launcher: Launcher, config: RunConfig, jobs: list[Job]) -> Report:
    """Turn the finished jobs of `config` into the folder's model and report, with any student."""
    contents = Contents.of(jobs, _unlabelled_fingerprint(request))
    assembly = Assembly(request.folder, request.dataset, config, contents)
    if config.student and not request.dataset.is_cross_validated:
        # Clean-up spares what is claimed. The keys follow from the ensemble, so any later model
        # supersedes them. "lessons" are the stored soft targets.
        claim(request.folder, "student", ["student-*", "lessons-*"])
        members = [job for job in jobs if job.fold is None]
        add_student(launcher, assembly, members, request.unlabelled)
    report = assembly.write()
    release(request.folder, "student")
    return report


def guard_existing_model(request: Request, jobs: list[Job], searched: bool = False) -> None:
    """The very command that wrote a model may run again, since it changes nothing."""
    manifest = request.folder.manifest()
    if manifest and not request.overwrite and not _would_repeat(request, jobs, manifest, searched):
        raise UserError(
            f"{request.folder.name} already holds a model, from other data or settings. Add "
            "--overwrite to replace it (unchanged members are kept), or choose another --out."
        )


def _would_repeat(request: Request, jobs: list[Job], manifest: Manifest, searched: bool) -> bool:
    folder = request.folder
    if not Contents.is_stored(folder, manifest) or not all(map(folder.has_finished, jobs)):
        return False
    contents = Contents.read(folder, manifest)
    # Baselines are no part of the model, and nor are the reasons for its plan.
    unrelated = {"baselines", "plan"} if searched else {"baselines", "plan", "tuning"}
    now, then = (
        config.model_dump(mode="json", exclude=unrelated)
        for config in (request.config, checked(RunConfig, manifest.config))
    )
    return (
        now == then
        and manifest.data_fingerprint == request.dataset.fingerprint()
        and [member.key for member in contents.members] == [j.key for j in jobs if j.fold is None]
        and contents.unlabelled_fingerprint == _unlabelled_fingerprint(request)
    )


def _unlabelled_fingerprint(request: Request) -> str | None:
    return fingerprint(request.unlabelled) if request.unlabelled else None
