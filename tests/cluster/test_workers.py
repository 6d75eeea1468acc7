"""Several workers for one member, and failures that no retry can mend."""

import shutil
from contextlib import ExitStack
from dataclasses import replace

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from emoray.cluster.launcher import TRAIN_ENVIRONMENT, Launcher
from emoray.errors import TrainingError, UserError
from emoray.runs.folder import RunFolder
from emoray.runs.progress import ProgressView
from emoray.training.execute import execute
from emoray.training.result import Result
from emoray.training.worker import Worker
from tests import tiny

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("private_ray")]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    for name, value in TRAIN_ENVIRONMENT.items():
        monkeypatch.setenv(name, value)
    folder = RunFolder(tmp_path / "run")
    with folder.locked():
        yield folder


def run(jobs, folder):
    with ExitStack() as stack:
        return Launcher(folder, None, ProgressView(), stack).finish(jobs)


def test_two_workers_end_with_the_weights_of_one(base_model, folder, tmp_path):
    data = tiny.dataset(train=400)
    rare = np.flatnonzero(data.train.targets[:, 0])[:10]
    # Batches of 15 split unevenly, and the last, of one row, leaves a worker with none.
    rows = np.concatenate([rare, np.flatnonzero(~data.train.targets[:, 0])[:126]])
    data = replace(data, train=data.train.take(rows))
    recipe = {"epochs": 2, "batch_size": 15, "learning_rate": 1e-3, "class_weight_power": 1}
    alone, shared = (tiny.job(base_model(), data, workers=n, dropout=0, **recipe) for n in (1, 2))
    assert shared.steps == 20

    # A list of checkpoints that a kill cut short must not stand in the way.
    (folder.checkpoints / shared.key).mkdir(parents=True)
    (folder.checkpoints / shared.key / "checkpoint_manager_snapshot.json").write_text('{"ray_')
    assert not run([shared], folder)
    execute(alone, tmp_path, Worker())

    one = load_file(tmp_path / "member/model.safetensors")
    two = load_file(folder.member_files(shared.key) / "model.safetensors")
    for name in one:
        # The keys' bias changes no output, so its gradient is all rounding, which Adam scales up.
        tolerance = 1e-3 if name.endswith("key.bias") else 5e-6
        torch.testing.assert_close(two[name], one[name], atol=tolerance, rtol=0)
    start = load_file(f"{base_model()}/model.safetensors")
    assert max((one[f"bert.{name}"] - start[name]).abs().max() for name in start) > 5e-3


def test_two_workers_cross_validate_as_one_does(base_model, folder, tmp_path):
    data, recipe = tiny.dataset(train=96, held_out=0), {"head": "probe", "epochs": 2, "dropout": 0}
    alone, shared = (tiny.job(base_model(), data, workers=n, **recipe) for n in (1, 2))
    assert not run([shared.with_settings({"checkpoint_seconds": 0})], folder)
    execute(alone, tmp_path, Worker())
    one, two = Result.load(tmp_path), folder.result(shared.key)
    np.testing.assert_allclose(two.logits["validation"], one.logits["validation"], atol=0.01)


def test_a_bug_and_a_mistake_each_end_their_member(base_model, folder, tmp_path):
    base = shutil.copytree(base_model(), tmp_path / "bare", ignore=shutil.ignore_patterns("token*"))
    bug, mistake = replace(tiny.job("linear"), labels=None), tiny.job(str(base))
    failures = run([bug, mistake], folder)
    assert isinstance(failures["linear"], TrainingError)
    assert "TypeError" in str(failures["linear"]) and "ray.log" in str(failures["linear"])
    assert isinstance(failures["bare"], UserError) and "tokenizer" in str(failures["bare"])
