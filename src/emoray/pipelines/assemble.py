"""From finished members to a model folder and its report."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from emoray import __version__
from emoray.config.schema import RunConfig
from emoray.data.dataset import Dataset
from emoray.digests import digest
from emoray.ensemble.cascade.files import save_cascade
from emoray.ensemble.cascade.fitting import CascadeFitter, FittedCascade
from emoray.ensemble.cascade.stages import Cascade
from emoray.ensemble.combiners import PLAIN
from emoray.ensemble.ensemble import Ensemble
from emoray.ensemble.fitting import Candidate, cross_validate, fit
from emoray.ensemble.held_out import HeldOut
from emoray.ensemble.precision import INT8_COST, Rounding, choose_rounding
from emoray.ensemble.selection import Choice, choose, keep
from emoray.evaluation.report.build import BaseReport, Report, build_report
from emoray.evaluation.report.rendering import render_card, render_page
from emoray.evaluation.report.sections.speed import Student
from emoray.member_kinds import member_kind
from emoray.model import manifest as layout
from emoray.model.manifest import Manifest, MemberEntry
from emoray.pipelines.baselines.results import stored_baselines
from emoray.pipelines.tuning.trials import stored_trials
from emoray.runs.contents import Contents, TrainedMember
from emoray.runs.folder import RunFolder
from emoray.runs.jobs import fold_rows
from emoray.runs.stored_dataset import ABOUT_FILE, about_dataset, save_dataset
from emoray.tasks import Floats
from emoray.training.result import INT8_ERRORS, Result
from emoray.trust.confidence import Confidence
from emoray.trust.files import Trust


@dataclass
class Assembly:
    """Makes the model and the report from stored results. Use it while the folder is locked."""

    folder: RunFolder
    dataset: Dataset
    config: RunConfig
    contents: Contents
    """A student may be added at any time before `write`."""
    kept: Ensemble | None = None
    """One that was fitted before. Choosing again, by this release's rules, could change it."""

    @cached_property
    def held_out(self) -> HeldOut:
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
        return self._held_out(members, self._in_fp32, fold_logits, fold_targets)

    @cached_property
    def _in_fp32(self) -> list[Result]:
        return [self.folder.result(member.key) for member in self.contents.members]

    @cached_property
    def results(self) -> list[Result]:
        """The members', without the student's."""
        return list(map(self._result, self.contents.members))

    @property
    def test_logits(self) -> Floats:
        return np.stack([result.logits["test"] for result in self.results])

    @cached_property
    def choice(self) -> Choice:
        choice = choose(self.held_out, self.config.combiner, self.config.metric, self.config.seed)
        return keep(self.kept, choice) if self.kept else choice

    @property
    def trial(self) -> Candidate:
        """The chosen ensemble, calibrated, with its cross-validated answers."""
        chosen, config = self.choice.ensemble, self.config
        return cross_validate(
            self.held_out, chosen.combiner_name, chosen.members, config.metric, config.seed
        )

    @cached_property
    def rounding(self) -> Rounding:
        """Which of the ensemble's members score in int8."""
        if not self.dataset.is_labelled:
            return Rounding()
        rounded = (result.in_int8 for result in self._in_fp32)
        errors = {own.record.name: own.logits[INT8_ERRORS] for own in rounded if own}
        return choose_rounding(self.trial, self.held_out, errors, self.config.max_loss)

    @property
    def cascade_fitter(self) -> CascadeFitter:
        config, spent = self.config, self.rounding.loss
        return CascadeFitter(self.choice.ensemble, self.trial, config.max_loss, config.seed, spent)

    def write(self) -> Report:
        """Choose the combiner and the cascade, and replace the model and the report."""
        folder, config, results = self.folder, self.config, self.results
        cascade = self._fit_cascade()
        confidences = self._fit_confidences(cascade)
        baselines = stored_baselines(folder, self.dataset)
        tuned = [*self.contents.keys, *(key for baseline in baselines for key in baseline.keys)]
        report = build_report(
            self.dataset,
            self.held_out,
            self.test_logits,
            [result.record for result in results],
            self.choice,
            metric=config.metric,
            seed=config.seed,
            confidence=confidences[not cascade.cascade.stages],
            cascade=cascade,
            student=self._student(),
            all_subsets=config.all_subsets,
            baselines=baselines,
            trials=stored_trials(folder, tuned),
            probes={r.record.name: r.logits_by_rows for r in results if r.logits_by_rows},
            plan=config.plan,
        )
        ways = {True: Cascade(self.choice.ensemble), False: cascade.cascade}
        trusts = {full: self.trust(ways[full], own) for full, own in confidences.items()}
        self.publish(report, cascade.cascade, trusts)
        return report

    def publish(self, report: BaseReport, cascade: Cascade, trusts: dict[bool, Trust]) -> None:
        """`trusts` are keyed by whether they are for the full ensemble's answers."""
        with replacing_report(self.folder, report), self.folder.staged() as model:
            for full, trust in trusts.items():
                trust.save(model / layout.TRUST_FOLDERS[full])
            manifest = self._write_model(model, cascade)
            (model / "README.md").write_text(render_card(report), "utf-8")
            self._store(manifest)
            self.folder.publish(model)

    def trust(self, cascade: Cascade, confidence: Confidence) -> Trust:
        """The judge is one of the members that every text goes to, so it costs next to nothing."""
        judges = {}
        for member in self.contents.shipped:
            result = self._result(member)
            if result.familiarity and result.record.name in cascade.members_at(0):
                kind = member_kind(result.record.kind)
                # The others have one feature, or only their logits.
                has_embeddings = len(result.familiarity.whitening) not in (
                    1,
                    len(self.dataset.labels),
                )
                # Fine-tuning blurs all differences between texts but those of their labels.
                merit = has_embeddings, not kind.trains_in_steps, member.cost
                judges[merit] = Trust(confidence, result.record.name, result.familiarity)
        return judges[max(judges)] if judges else Trust(confidence)

    def _fit_confidences(self, fitted: FittedCascade) -> dict[bool, Confidence]:
        ensemble, targets = self.choice.ensemble, self.held_out.targets
        by_stage = [*fitted.unseen, self.trial.scores_like(ensemble)]
        answers = {True: by_stage[-1]}
        if fitted.cascade.stages:
            routed = fitted.cascade.route(len(targets), lambda stage, rows: by_stage[stage][rows])
            answers[False] = routed.probabilities
        return {full: Confidence.fit(ensemble, own, targets) for full, own in answers.items()}

    def _result(self, member: TrainedMember) -> Result:
        """In the precision that it ships in. The cascade's bound covers a student's rounding."""
        result = self.folder.result(member.key)
        is_student = member is self.contents.student and self.config.max_loss
        if result.in_int8 and (is_student or result.record.name in self.rounding.members):
            return result.in_int8
        return result

    def _held_out(
        self, members: list[TrainedMember], results: list[Result] | None = None, *folds: Any
    ) -> HeldOut:
        results = results or list(map(self._result, members))
        shares = [INT8_COST if result.record.precision == "int8" else 1 for result in results]
        return HeldOut(
            self.dataset.task,
            [result.record.name for result in results],
            np.stack([result.logits["validation"] for result in results]),
            self.dataset.held_out.targets,
            [member.cost * share for member, share in zip(members, shares, strict=True)],
            *folds,
        )

    def _fit_cascade(self) -> FittedCascade:
        members, student = self.contents.members, self.contents.student
        used = [members[at] for at in self.held_out.positions(self.choice.ensemble.members)]
        fitted = self.cascade_fitter.fit(self._held_out([*used, student] if student else used))
        return replace(fitted, reason=f"{fitted.reason} {self.rounding.reason}".strip())

    def _student(self) -> Student | None:
        if self.contents.student is None:
            return None
        result = self._result(self.contents.student)
        return Student(result.record, result.logits["validation"], result.logits["test"])

    def _write_model(self, model: Path, cascade: Cascade) -> Manifest:
        entries = []
        for member in self.contents.shipped:
            record = self._result(member).record
            self.folder.link_member(member.key, model / layout.MEMBERS_FOLDER / record.name)
            entries.append(MemberEntry(key=member.key, **record.model_dump()))
        cascade.ensemble.save(model / layout.COMBINER_FOLDER)
        if cascade.stages:
            save_cascade(cascade, model / layout.CASCADE_FOLDER)
        parts = layout.COMBINER_FOLDER, layout.CASCADE_FOLDER
        fitted = [file.read_bytes() for part in parts for file in sorted((model / part).glob("*"))]
        fitted += [entry.name.encode() for entry in entries if entry.precision == "int8"]
        manifest = Manifest(
            format_version=layout.FORMAT_VERSION,
            emoray_version=__version__,
            id=digest(self.contents.model_dump_json(), *fitted, digits=12),
            task=self.dataset.task.name,  # type: ignore[arg-type]
            labels=self.dataset.labels,
            conventions=self.dataset.conventions,
            members=entries,
            student=entries[-1].name if self.contents.student else None,
            has_cascade=bool(cascade.stages),
            member_thresholds=self._member_thresholds(),
            data_fingerprint=self.dataset.fingerprint(),
            config=self.config.model_dump(mode="json"),
            file_sizes=layout.file_sizes(model),
        )
        manifest.write(model)
        return manifest

    def _member_thresholds(self) -> dict[str, list[float]]:
        if not (self.dataset.task.independent_labels and self.dataset.is_labelled):
            return {}
        thresholds, config = {}, self.config
        for member in self.contents.shipped:
            exact = self.folder.result(member.key)
            record = exact.record
            if member_kind(record.kind).is_transformers_folder:
                # The report has already fitted each member but the student.
                is_student = member is self.contents.student
                rows = self._held_out([member], [exact]) if is_student else self.held_out
                alone = fit(rows, PLAIN, [record.name], config.metric, config.seed, calibrate=False)
                thresholds[record.name] = alone.thresholds.tolist()
        return thresholds

    def _store(self, manifest: Manifest) -> None:
        if (about := self.folder.stored / manifest.data_fingerprint / ABOUT_FILE).exists():
            # The same rows may have come with other notes.
            self.folder.write(about, about_dataset(self.dataset))
        else:
            with self.folder.storing(manifest.data_fingerprint) as place:
                save_dataset(self.dataset, place)
        self.contents.store(self.folder, manifest)


@contextmanager
def replacing_report(folder: RunFolder, report: BaseReport) -> Iterator[None]:
    """Write it before the block, and replace the old one after, so a full disk changes nothing."""
    report = report.model_copy(update={"run": folder.name.rpartition("/")[2]})
    with folder.staged() as pages:
        (pages / "page").write_text(render_page(report), "utf-8")
        (pages / "figures").write_text(report.model_dump_json(indent=1), "utf-8")
        yield
        (pages / "page").replace(folder.report_page)
        (pages / "figures").replace(folder.report_figures)
    folder.save()
