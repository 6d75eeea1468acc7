"""From finished members to a model folder and its report."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from pydantic import BaseModel

from emoray import __version__
from emoray.config.schema import RunConfig
from emoray.data.dataset import Dataset
from emoray.ensemble.ensemble import Ensemble
from emoray.ensemble.held_out import HeldOut
from emoray.ensemble.selection import choose
from emoray.evaluation.card import render_card
from emoray.evaluation.page import render_page
from emoray.evaluation.records import MemberRecord
from emoray.evaluation.report import Report, build_report
from emoray.model import manifest as layout
from emoray.model.manifest import Manifest, MemberEntry
from emoray.runs.baselines import stored_baselines
from emoray.runs.folder import RunFolder, link_tree
from emoray.runs.jobs import fold_rows
from emoray.runs.stored import save_dataset
from emoray.runs.trials import stored_trials
from emoray.training.job import Job

_CONTENTS_FILE = "contents.json"


class TrainedMember(BaseModel):
    key: str
    fold_keys: list[str]
    cost: float
    """In proportion to the time that it takes to score a text."""


class Contents(BaseModel):
    """Which stored jobs a model was made from. Stored under the model's id."""

    members: list[TrainedMember]

    @classmethod
    def of(cls, jobs: list[Job]) -> "Contents":
        def trained(job: Job) -> TrainedMember:
            folds = [o.key for o in jobs if o.member == job.member and o.fold is not None]
            return TrainedMember(key=job.key, fold_keys=folds, cost=job.layer_parameters + 1)

        return cls(members=[trained(job) for job in jobs if job.fold is None])

    @classmethod
    def read(cls, folder: RunFolder, manifest: Manifest) -> "Contents":
        return cls.model_validate_json((folder.stored / manifest.id / _CONTENTS_FILE).read_bytes())

    @property
    def keys(self) -> list[str]:
        return [key for member in self.members for key in (member.key, *member.fold_keys)]


@dataclass(frozen=True)
class Assembly:
    folder: RunFolder
    dataset: Dataset
    config: RunConfig
    contents: Contents

    def write(self) -> Report:
        """Choose the combiner, and replace the model and the report. Hold the folder's lock."""
        folder, config = self.folder, self.config
        results = [folder.result(member.key) for member in self.contents.members]
        records = [result.record for result in results]
        held_out = self._held_out(records, [result.logits["validation"] for result in results])
        choice = choose(held_out, config.combiner, config.metric, config.seed)
        baselines = stored_baselines(folder, self.dataset)
        tuned = [*self.contents.keys, *(key for baseline in baselines for key in baseline.keys)]
        report = build_report(
            self.dataset,
            held_out,
            np.stack([result.logits["test"] for result in results]),
            records,
            choice,
            metric=config.metric,
            seed=config.seed,
            all_subsets=config.all_subsets,
            baselines=baselines,
            trials=stored_trials(folder, tuned),
        )
        # Everything is written before anything is replaced, so a full disk changes nothing.
        with folder.staged() as model, folder.staged() as pages:
            manifest = self._write_model(model, choice.ensemble, records)
            (model / "README.md").write_text(render_card(report), "utf-8")
            (pages / "page").write_text(render_page(report), "utf-8")
            (pages / "figures").write_text(report.model_dump_json(indent=1), "utf-8")
            self._store(manifest)
            folder.publish(model)
            (pages / "page").replace(folder.report_page)
            (pages / "figures").replace(folder.report_figures)
        return report

    def tidy(self) -> None:
        manifest = self.folder.manifest()
        assert manifest is not None
        self.folder.tidy(keep={manifest.id, manifest.data_fingerprint, *self.contents.keys})

    def _held_out(self, records: list[MemberRecord], logits: list[np.ndarray]) -> HeldOut:
        dataset, members = self.dataset, self.contents.members
        fold_logits = fold_targets = None
        if folds := fold_rows(dataset, self.config):
            fold_targets = dataset.train.targets[np.concatenate(folds)]
            fold_logits = np.stack(
                [
                    np.concatenate([self.folder.result(k).logits["fold"] for k in member.fold_keys])
                    for member in members
                ]
            )
        return HeldOut(
            dataset.task,
            [record.name for record in records],
            np.stack(logits),
            dataset.validation.targets,
            [member.cost for member in members],
            fold_logits,
            fold_targets,
        )

    def _write_model(
        self, model: Path, ensemble: Ensemble, records: list[MemberRecord]
    ) -> Manifest:
        entries = []
        for member, record in zip(self.contents.members, records, strict=True):
            files = self.folder.member_files(member.key)
            assert files is not None
            link_tree(files, model / layout.MEMBERS_FOLDER / record.name)
            entries.append(MemberEntry(key=member.key, **record.model_dump()))
        ensemble.save(model / layout.COMBINER_FOLDER)
        digest = hashlib.sha256(self.contents.model_dump_json().encode())
        for file in sorted((model / layout.COMBINER_FOLDER).iterdir()):
            digest.update(file.read_bytes())
        manifest = Manifest(
            format_version=layout.FORMAT_VERSION,
            emoray_version=__version__,
            id=digest.hexdigest()[:12],
            task=self.dataset.task.name,  # type: ignore[arg-type]
            labels=self.dataset.labels,
            members=entries,
            data_fingerprint=self.dataset.fingerprint(),
            config=self.config.model_dump(mode="json"),
            file_sizes=layout.file_sizes(model),
        )
        manifest.write(model)
        return manifest

    def _store(self, manifest: Manifest) -> None:
        if not (self.folder.stored / manifest.data_fingerprint).exists():
            with self.folder.storing(manifest.data_fingerprint) as place:
                save_dataset(self.dataset, place)
        if not (self.folder.stored / manifest.id).exists():
            with self.folder.storing(manifest.id) as place:
                (place / _CONTENTS_FILE).write_text(self.contents.model_dump_json())
