import shutil
from dataclasses import dataclass, field, replace

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from emoray.errors import TrainingError, UserError
from emoray.evaluation.metrics import scores
from emoray.member_kinds import member_kind
from emoray.runs.progress import finished_progress
from emoray.training.execute import execute
from emoray.training.result import Result
from emoray.training.schedule import dropout_seed
from emoray.training.worker import Worker
from tests import tiny


def run(job, folder, worker=None):
    execute(job, folder, worker or Worker())
    return Result.load(folder)


def validation_f1(job, result):
    decisions = job.task.decide(job.task.activate(result.logits["validation"]))
    return scores(job.validation.targets, decisions)["macro-f1"]


def weights(folder):
    return load_file(folder / "member" / "model.safetensors")


@pytest.mark.parametrize("family", tiny.FAMILIES)
def test_each_family_learns_and_opens_in_a_plain_pipeline(family, base_model, tmp_path):
    from transformers import pipeline

    job = tiny.job(base_model(family), epochs=12, learning_rate=6e-3)
    result = run(job, tmp_path)
    assert validation_f1(job, result) > 0.75
    stock = pipeline("text-classification", str(tmp_path / "member"), top_k=None, device="cpu")
    answers = [{a["label"]: a["score"] for a in row} for row in stock(job.validation.texts[:8])]
    expected = job.task.activate(result.logits["validation"][:8])
    np.testing.assert_allclose([[a[n] for n in job.labels] for a in answers], expected, atol=1e-4)


@pytest.mark.parametrize("multi_label", [False, True])
@pytest.mark.parametrize("kind", ["encoder", "linear"])
def test_each_kind_learns_each_task(kind, multi_label, base_model, tmp_path):
    model = "linear" if kind == "linear" else base_model()
    job = tiny.job(model, tiny.dataset(multi_label=multi_label), epochs=15)
    assert validation_f1(job, run(job, tmp_path)) > 0.9


@pytest.mark.parametrize("precision", ["bf16", "fp16"])
def test_a_model_stored_in_fp16_trains_in_mixed_precision(precision, tmp_path):
    base = tiny.save_encoder(tmp_path / "base", "deberta-v3", torch.float16)
    job = tiny.job(base, precision=precision)
    assert validation_f1(job, run(job, tmp_path / "out")) > 0.9
    assert {weight.dtype for weight in weights(tmp_path / "out").values()} == {torch.float32}


@dataclass
class Keeper(Worker):
    kept: list = field(default_factory=list)
    into: object = None

    def keep_checkpoint(self, folder):
        self.kept.append(shutil.copytree(folder, self.into / str(len(self.kept))))


def test_a_resumed_run_ends_as_an_undisturbed_one(base_model, tmp_path):
    job = tiny.job(base_model(), epochs=3, dropout=0.1, checkpoint_seconds=0)
    keeper = Keeper(into=tmp_path)
    whole = run(job, tmp_path / "whole", keeper)
    resumed = run(job, tmp_path / "resumed", Worker(resume_from=keeper.kept[17]))
    assert resumed.record.curve == whole.record.curve
    torch.testing.assert_close(weights(tmp_path / "resumed"), weights(tmp_path / "whole"))


def test_micro_batches_add_up_to_the_whole_batch(base_model, tmp_path):
    whole = run(tiny.job(base_model(), epochs=1), tmp_path / "whole")
    parts = run(tiny.job(base_model(), epochs=1, micro_batch_size=5), tmp_path / "parts")
    np.testing.assert_allclose(parts.logits["test"], whole.logits["test"], atol=1e-3)


def test_it_stops_early_and_keeps_the_best_weights(base_model, tmp_path):
    job = tiny.job(base_model(), epochs=30, patience=2, keep_best="loss")
    # Whatever it learns makes these labels less likely.
    misleading = replace(job.validation, targets=np.roll(job.validation.targets, 1, axis=1))
    job = replace(job, validation=misleading)
    result = run(job, tmp_path)
    losses = [point.validation_loss for point in result.record.curve]
    assert len(losses) == np.argmin(losses) + 3 < 30
    kept = job.task.activate(result.logits["validation"])[misleading.targets]
    assert -np.log(kept).mean() == pytest.approx(min(losses), abs=1e-4)


def test_it_stops_early_when_it_keeps_the_last_weights_too(base_model, tmp_path):
    job = tiny.job(base_model(), epochs=30, patience=2, keep_best="last")
    misleading = replace(job.validation, targets=np.roll(job.validation.targets, 1, axis=1))
    curve = run(replace(job, validation=misleading), tmp_path).record.curve
    assert len(curve) == np.argmin([point.validation_loss for point in curve]) + 3 < 30


def test_the_score_shown_at_the_end_is_that_of_the_weights_kept(base_model, tmp_path):
    job = tiny.job(base_model(), epochs=8, learning_rate=6e-3, keep_best="loss")
    # With half of the labels wrong, the loss rises while F1 still does.
    targets = job.validation.targets.copy()
    targets[::2] = np.roll(targets[::2], 1, axis=1)
    job = replace(job, validation=replace(job.validation, targets=targets))
    result = run(job, tmp_path)
    shown = finished_progress("done", job, result).score
    assert shown == validation_f1(job, result)
    assert shown < max(point.validation_score for point in result.record.curve)


def test_a_loss_that_is_not_finite_stops_the_member(base_model, tmp_path):
    with pytest.raises(TrainingError, match=r"loss became nan.*learning_rate"):
        run(tiny.job(base_model(), learning_rate=1e30), tmp_path)


def test_freezing_and_cutting_layers(base_model, tmp_path):
    result = run(tiny.job(base_model(), epochs=1, layers=1, freeze_embeddings=True), tmp_path)
    before, after = load_file(f"{base_model()}/model.safetensors"), weights(tmp_path)
    name = "embeddings.word_embeddings.weight"
    assert torch.equal(after[f"bert.{name}"], before[name])
    assert result.record.parameters - result.record.trained_parameters == before[name].numel()
    assert not any(".layer.1." in name for name in after)


def test_a_folder_with_no_tokenizer_is_refused(base_model, tmp_path):
    base = shutil.copytree(base_model(), tmp_path / "base", ignore=shutil.ignore_patterns("token*"))
    with pytest.raises(UserError, match="tokenizer"):
        run(tiny.job(str(base)), tmp_path / "out")


def test_weights_that_are_only_a_git_lfs_pointer_are_refused(base_model, tmp_path):
    base = shutil.copytree(base_model(), tmp_path / "base")
    (base / "model.safetensors").write_text("version 1\noid sha256:0\nsize 90868376\n")
    with pytest.raises(UserError, match="does not load"):
        run(tiny.job(str(base)), tmp_path / "out")


def test_the_linear_member_keeps_none_of_the_words(tmp_path):
    run(tiny.job("linear"), tmp_path)
    saved = b"".join(file.read_bytes() for file in (tmp_path / "member").iterdir())
    assert not any(cue.encode() in saved for cues in tiny.CUES.values() for cue in cues)
    assert np.isfinite(
        member_kind("linear").load(tmp_path / "member").logits(["", "😀 ünseen"])
    ).all()


def test_dropout_differs_with_the_seed_the_step_and_the_rank(base_model):
    def mask(run_seed=0, step=0, rank=0):
        job = replace(tiny.job(base_model()), run_seed=run_seed)
        torch.manual_seed(dropout_seed(job, step, rank))
        return tuple(torch.nn.functional.dropout(torch.ones(64)).tolist())

    assert len({mask(), mask(), mask(run_seed=1), mask(step=1), mask(rank=1)}) == 4
