"""The baselines' results, as a run stores them for its report.

baselines/<name>/baseline.json   the model, the data and the jobs that the results are from
baselines/<name>/<method>/       each method's logits and record
baselines/<name>/adapter/        the LoRA adapter and head
"""

import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from pydantic import BaseModel

from emoray.data.dataset import Dataset
from emoray.errors import UserError
from emoray.evaluation.records import BaselineResult
from emoray.runs.baseline_jobs import Baseline
from emoray.runs.claims import baseline_owner, release
from emoray.runs.disk import link_tree, move
from emoray.runs.folder import RunFolder
from emoray.runs.request import Request
from emoray.training.job import Job
from emoray.training.result import Result

ADAPTER_FOLDER = "adapter"
_ENTRY_FILE = "baseline.json"
_INTERRUPTED = "Storing its new results was interrupted. Run that command again."


class _Entry(BaseModel):
    model: str
    base: list[str]
    """Equal for the same weights. Empty if they were not found."""
    data_fingerprint: str
    keys: dict[str, str]
    """Of the job that gave each method's result."""
    error: str | None


def stored_baselines(folder: RunFolder, dataset: Dataset) -> list[BaselineResult]:
    """Those that ran on this very data set, smallest first."""
    fingerprint = dataset.fingerprint()
    results = [
        _read(folder.baselines / name, entry)
        for name, entry in _entries(folder).items()
        if entry.data_fingerprint == fingerprint
    ]
    return sorted(results, key=lambda result: (not result.keys, result.parameters or 0))


def unstored_jobs(folder: RunFolder, baselines: Sequence[Baseline]) -> list[Job]:
    stored = {key for entry in _entries(folder).values() for key in entry.keys.values()}
    return [job for one in baselines for job in one.jobs.values() if job.key not in stored]


def guard_baselines(request: Request, baselines: Sequence[Baseline], ensemble: bool) -> None:
    """Refuse to mix splits or to lose an adapter. `ensemble` says that the run trains one too."""
    folder, fingerprint = request.folder, request.dataset.fingerprint()
    same_split = "Give the same DATA, --validation, --test and --seed, choose another --out, or"
    manifest, entries = folder.manifest(), _entries(folder)
    if manifest and not ensemble and manifest.data_fingerprint != fingerprint:
        raise UserError(
            f"The ensemble in {folder.name} was trained on other data or another split, so the "
            f"scores would not compare. {same_split} train it again with --ensemble --overwrite."
        )
    if request.overwrite:
        return
    others = any(one.keys and one.data_fingerprint != fingerprint for one in entries.values())
    if others and not manifest:
        raise UserError(
            f"The baselines in {folder.name} are from other data or another split. "
            f"{same_split} add --overwrite."
        )
    for baseline in baselines:
        entry, job = entries.get(baseline.name), baseline.jobs.get("lora")
        if entry and "lora" in entry.keys and baseline.jobs:
            kept = entry.keys["lora"] == job.key if job else _joins(entry, baseline, fingerprint)
            if not kept:
                raise UserError(
                    f"{folder.name} already holds an adapter for {baseline.name}, from other data "
                    "or settings. Add --overwrite to replace it, or choose another --out."
                )


def store_baselines(
    folder: RunFolder,
    dataset: Dataset,
    baselines: Sequence[Baseline],
    failures: Mapping[str, Exception],
) -> None:
    """Move finished jobs into `baselines/`, where they join what other runs left."""
    entries = _entries(folder)
    for name in [name for name, entry in entries.items() if not entry.keys]:
        # An earlier run's mistyped model would otherwise stay in the table for good.
        shutil.rmtree(folder.baselines / name)
        del entries[name]
    fingerprint = dataset.fingerprint()
    for baseline in baselines:
        _store(folder, fingerprint, baseline, entries.get(baseline.name), failures)
    folder.save()
    jobs = [job for baseline in baselines for job in baseline.jobs.values()]
    release(folder, *(baseline_owner(job) for job in jobs if job.name not in failures))


def _store(
    folder: RunFolder,
    fingerprint: str,
    baseline: Baseline,
    earlier: _Entry | None,
    failures: Mapping[str, Exception],
) -> None:
    new = {method: job for method, job in baseline.jobs.items() if folder.has_finished(job)}
    kept = earlier.keys if earlier and _joins(earlier, baseline, fingerprint) else {}
    if earlier and not kept and not new:
        return
    causes = [baseline.error, *(failures.get(job.name) for job in baseline.jobs.values())]
    entry = _Entry(
        model=baseline.model,
        base=baseline.base,
        data_fingerprint=fingerprint,
        keys=kept | {method: job.key for method, job in new.items()},
        error=" ".join(dict.fromkeys(str(cause) for cause in causes if cause)) or None,
    )
    place = folder.baselines / baseline.name
    if earlier and earlier.keys.keys() & new.keys():
        # Object storage replaces files one by one. Meanwhile the entry must not vouch for them.
        others = {method: key for method, key in earlier.keys.items() if method not in new}
        meanwhile = earlier.model_copy(update={"keys": others, "error": _INTERRUPTED})
        folder.write(place / _ENTRY_FILE, meanwhile.model_dump_json())
    with folder.staged() as staged:
        for method, key in entry.keys.items():
            link_tree(folder.stored / key if method in new else place / method, staged / method)
        if key := entry.keys.get("lora", ""):
            adapter = folder.member_files(key) if "lora" in new else None
            link_tree(adapter or place / ADAPTER_FOLDER, staged / ADAPTER_FOLDER)
        (staged / _ENTRY_FILE).write_text(entry.model_dump_json(indent=2), "utf-8")
        move(staged, place)


def _joins(entry: _Entry, baseline: Baseline, fingerprint: str) -> bool:
    return (entry.data_fingerprint, entry.base) == (fingerprint, baseline.base)


def _entries(folder: RunFolder) -> dict[str, _Entry]:
    files = sorted(folder.baselines.glob(f"*/{_ENTRY_FILE}"))
    return {file.parent.name: _Entry.model_validate_json(file.read_bytes()) for file in files}


def _read(place: Path, entry: _Entry) -> BaselineResult:
    results = {method: Result.load(place / method) for method in entry.keys}
    records = {method: result.record for method, result in results.items()}
    lora = records.get("lora")
    counted = lora or next(iter(records.values()), None)
    return BaselineResult(
        name=place.name,
        base_model=entry.model,
        parameters=counted.parameters if counted else None,
        lora=lora,
        test_logits={method: one.logits["test"] for method, one in results.items()},
        validation_logits={method: one.logits["validation"] for method, one in results.items()},
        texts_per_second={method: record.texts_per_second for method, record in records.items()},
        error=entry.error,
        keys=list(entry.keys.values()),
    )
