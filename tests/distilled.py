"""A tiny run with a student and a cascade, trained in this process."""

from contextlib import contextmanager
from dataclasses import replace
from unittest import mock

import numpy as np

import emoray
from emoray.cluster.launcher import Launcher
from emoray.data.dataset import Split
from emoray.training.execute import teacher_logits
from tests import tiny
from tests.in_process import InProcess

CONFIG = {
    "combiner": "mean",
    "max_loss": 1,
    "training": {"epochs": 2, "batch_size": 16, "max_length": 24, "precision": "fp32"},
    "distillation": {"learning_rate": 3e-3},
}


def dataset(multi_label=False):
    """Some texts have cues for other labels too, so that not every one is easy."""
    data = tiny.dataset(160, 250, multi_label)

    def with_hard_texts(split):
        chance = np.random.default_rng(len(split))
        texts = [
            f"{t} {chance.choice(tiny.WORDS) if chance.random() < 0.3 else ''}" for t in split.texts
        ]
        return Split(texts, split.targets)

    return replace(data, **{name: with_hard_texts(split) for name, split in data.splits.items()})


@contextmanager
def in_process():
    """Gives a list of the work that was done: jobs' names, and "lessons"."""
    runner = InProcess()

    def ask_teachers(launcher, teachers, in_int8, texts):
        runner.names.append("lessons")
        files = [launcher.folder.member_files(job.key) for job in teachers]
        return [
            teacher_logits(job, own, texts, "cpu", job.name in in_int8)
            for job, own in zip(teachers, files, strict=True)
        ]

    with (
        mock.patch.object(Launcher, "_run", runner),
        mock.patch.object(Launcher, "score", ask_teachers),
        mock.patch("emoray.pipelines.student.distil._FEWEST_STEPS", 100),
    ):
        yield runner.names


def train(data, out, base_model, config=None, **options):
    """Gives the model, and the work that was done."""
    options = {"members": [base_model(), base_model("roberta"), "linear"], **options}
    with in_process() as work:
        return emoray.train(
            data, out, config=CONFIG | {"student": "auto"} | (config or {}), quiet=True, **options
        ), work
