"""Jobs with no validation rows."""

import shutil
from dataclasses import dataclass, replace

import numpy as np
import pytest

from emoray.data.dataset import Split
from emoray.training.execute import execute
from emoray.training.result import MEMBER_FOLDER, Result
from emoray.training.worker import Worker
from tests import decoders, tiny

NEW = tiny.dataset(train=300).test


def job_for(kind, base_model, data, tmp_path):
    if kind == "lora":
        return decoders.lora_job(
            decoders.save_decoder(tmp_path / "base"), data, cv_folds=2, epochs=5
        )
    model = {"linear": "linear", "probe": f"probe:{base_model()}"}.get(kind, base_model())
    return tiny.job(model, data, head="random" if kind == "random head" else "probe")


def accuracy(logits, split):
    return split.targets[np.arange(len(split)), logits.argmax(axis=1)].mean()


@pytest.mark.parametrize("kind", ["linear", "probe", "encoder", "random head", "lora"])
def test_every_row_gets_logits_and_the_member_learns(kind, base_model, tmp_path):
    data = (decoders if kind == "lora" else tiny).dataset(train=240, held_out=0)
    job = job_for(kind, base_model, data, tmp_path)
    execute(job, tmp_path / "job", Worker())
    result = Result.load(tmp_path / "job")
    assert result.logits["validation"].shape == (240, 3)
    assert result.record.folds == job.folds > 1 and result.record.texts_per_second > 0
    assert (out_of_fold := accuracy(result.logits["validation"], data.train)) > 0.6
    texts = [f"{text} ." for text in NEW.texts] if kind == "lora" else NEW.texts
    logits = job.kind.load(tmp_path / "job" / MEMBER_FOLDER).logits(texts)
    assert accuracy(logits, NEW) > out_of_fold - 0.15


@pytest.mark.parametrize("kind", ["linear", "probe", "encoder"])
def test_random_labels_score_no_better_than_chance_out_of_fold(kind, base_model, tmp_path):
    data = tiny.dataset(train=120, held_out=0)
    shuffled = Split(data.train.texts, np.random.default_rng(0).permutation(data.train.targets))
    job = job_for(kind, base_model, replace(data, train=shuffled), tmp_path)
    execute(job.with_settings({"epochs": 20}), tmp_path, Worker())
    out_of_fold = accuracy(Result.load(tmp_path).logits["validation"], shuffled)
    learnt = accuracy(job.kind.load(tmp_path / MEMBER_FOLDER).logits(shuffled.texts), shuffled)
    assert out_of_fold < 0.45
    assert learnt > out_of_fold


@pytest.mark.parametrize("kind", ["encoder", "lora"])
def test_a_job_resumes_after_the_folds_that_it_finished(kind, base_model, tmp_path):
    @dataclass
    class Keeping(Worker):
        steps_shown: int = 0
        share_done: float = 0

        def show(self, progress):
            if progress.stage == "training":
                self.steps_shown += 1
                self.share_done = progress.step / progress.steps

        def keep_checkpoint(self, folder):
            if self.share_done < 0.5 and not self.resume_from:
                shutil.copytree(folder, tmp_path / "checkpoint", dirs_exist_ok=True)

    data = (decoders if kind == "lora" else tiny).dataset(train=96, held_out=0)
    job = job_for(kind, base_model, data, tmp_path).with_settings({"checkpoint_seconds": 0})
    execute(job, tmp_path / "whole", whole := Keeping())
    execute(job, tmp_path / "resumed", resumed := Keeping(resume_from=tmp_path / "checkpoint"))
    assert 0 < resumed.steps_shown <= whole.steps_shown * 2 / 3
    first, second = (
        sorted((tmp_path / run).rglob("*.safetensors")) for run in ("whole", "resumed")
    )
    assert len(first) > 1 and [f.read_bytes() for f in first] == [f.read_bytes() for f in second]
