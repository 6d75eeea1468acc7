"""Made-up runs: labelled texts, and logits as good or as bad as a test needs."""

from dataclasses import dataclass

import numpy as np

from emoray.data.dataset import Dataset, Split
from emoray.ensemble.held_out import HeldOut
from emoray.ensemble.selection import choose
from emoray.evaluation.records import BaselineResult, CurvePoint, MemberRecord, TrialRecord
from emoray.evaluation.report.build import build_report
from emoray.tasks import SINGLE_LABEL
from emoray.trust.confidence import Confidence

LABELS = ("anger", "fear", "joy")


def make_dataset(task=SINGLE_LABEL, rows=(60, 60, 120), labels=LABELS):
    random = np.random.default_rng(0)

    def split(name, size):
        targets = task.decide(0.7 * random.random((size, len(labels))))
        return Split([f"private {name} words {row}" for row in range(size)], targets)

    return Dataset(task, list(labels), *map(split, "abc", rows, strict=True))


def make_logits(split, skill, seed):
    noise = np.random.default_rng([seed, len(split)]).normal(size=split.targets.shape)
    return (skill * (2.0 * split.targets - 1) + noise).astype(np.float32)


def make_curve(points=3, best=0.8):
    return [
        CurvePoint(
            step=10 * point,
            epoch=point / 2,
            train_loss=1 / point if point > 1 else None,
            validation_loss=1.3 - best + 0.5 / point,
            validation_score=best - 0.2 / point,
        )
        for point in range(1, points + 1)
    ]


def make_member(name, **changes):
    fields = {
        "kind": "encoder",
        "base_model": f"hub/{name}",
        "revision": "0a1b2c",
        "parameters": 2_000_000,
        "trained_parameters": 1_000_000,
        "train_seconds": 30.0,
        "texts_per_second": 600.0,
        "device": "cpu",
        "steps": 30,
        "curve": make_curve(),
    }
    return MemberRecord(name=name, **fields | changes)


def make_trial(member, number, **changes):
    fields = {
        "values": {"learning_rate": 1e-4 * (number + 1), "class_weights": "none"},
        "curve": make_curve(),
        "steps": 30,
        "full_steps": 30,
        "score": 0.7,
        "stopped_early": False,
        "winner": False,
    }
    return TrialRecord(member=member, number=number, **fields | changes)


def make_baseline(dataset, name="llm", skills=(("zero-shot", 0.1), ("lora", 3.0))):
    return BaselineResult(
        name=name,
        base_model=f"hub/{name}",
        parameters=1_800_000_000,
        lora=make_member(name, kind="lora", train_seconds=900.0, texts_per_second=7.0),
        test_logits={key: make_logits(dataset.test, skill, 9) for key, skill in skills},
        validation_logits={key: make_logits(dataset.validation, skill, 9) for key, skill in skills},
        texts_per_second={"zero-shot": 3.0, "lora": 7.0},
    )


@dataclass
class Run:
    dataset: Dataset
    held_out: HeldOut
    test_logits: np.ndarray
    members: list[MemberRecord]

    def report(self, combiner="mean", metric="macro-f1", **options):
        choice = choose(self.held_out, combiner, metric, 0)
        return build_report(
            self.dataset,
            self.held_out,
            self.test_logits,
            self.members,
            choice,
            metric=metric,
            seed=0,
            confidence=Confidence.unmeasured(),
            **options,
        )


def make_run(dataset, skills=(0.7, 0.6, 0.5), test_skills=None, names=None):
    names = names or [f"m{place}" for place in range(len(skills))]

    def stacked(split, levels):
        return np.stack([make_logits(split, skill, seed) for seed, skill in enumerate(levels)])

    validation = dataset.validation
    held_out = HeldOut(
        dataset.task, names, stacked(validation, skills), validation.targets, [1.0] * len(names)
    )
    test_logits = stacked(dataset.test, test_skills or skills)
    return Run(dataset, held_out, test_logits, [make_member(name) for name in names])
