import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from safetensors.numpy import load_file

from emoray.errors import UserError
from emoray.member_kinds import member_kind
from emoray.members.lora import scoring
from emoray.training.worker import Worker
from tests import decoders, tiny
from tests.training.test_loop import Keeper, run, validation_f1

CASES = [(family, pad) for family in decoders.PAPER_FAMILIES for pad in (True, False)]


@pytest.fixture(scope="module")
def llama(tmp_path_factory):
    return decoders.save_decoder(tmp_path_factory.mktemp("llama"))


@pytest.mark.parametrize(("family", "pad"), [*CASES, ("gpt2", False)])
def test_each_family_learns_and_opens_with_plain_peft(family, pad, tmp_path):
    job = decoders.lora_job(decoders.save_decoder(tmp_path / "base", family, pad))
    result = run(job, tmp_path)
    assert validation_f1(job, result) > 0.5, "a guess scores a third"
    stock = decoders.stock_logits(tmp_path / "member", job.validation.texts)
    np.testing.assert_allclose(result.logits["validation"], stock, atol=2e-3)

    saved = load_file(tmp_path / "member" / "adapter_model.safetensors")
    assert all(".lora_" in name or name.endswith(".score.weight") for name in saved)
    assert sum(weight.size for weight in saved.values()) == result.record.trained_parameters
    assert {file.suffix for file in (tmp_path / "member").iterdir()} == {".json", ".safetensors"}


def test_it_learns_several_labels_in_bf16_with_checkpointed_activations(llama, tmp_path):
    data, lora = decoders.dataset(multi_label=True), {"gradient_checkpointing": True}
    job = decoders.lora_job(llama, data, epochs=7, precision="bf16", lora=lora)
    assert validation_f1(job, run(job, tmp_path)) > 0.8
    assert json.loads((tmp_path / "member" / "training.json").read_text())["gradient_checkpointing"]


def test_a_small_adapter_is_not_rounded_away_where_the_base_must_stay_in_bf16(
    llama, tmp_path, monkeypatch
):
    job = decoders.lora_job(llama, epochs=2, precision="bf16")
    trained = run(job, tmp_path).logits["validation"]
    monkeypatch.setattr(scoring, "fits_in_fp32", lambda *_: False)
    monkeypatch.delattr("peft.tuners.lora.Linear.merge")
    logits = member_kind("lora").load(tmp_path / "member", "cpu").logits(job.validation.texts)
    assert 0 < np.abs(logits - trained).max() < 0.05 * np.ptp(trained)


def test_a_resumed_run_ends_as_an_undisturbed_one(llama, tmp_path):
    job, keeper = decoders.lora_job(llama, epochs=1, checkpoint_seconds=0), Keeper(into=tmp_path)
    whole = run(job, tmp_path / "whole", keeper)
    resumed = run(job, tmp_path / "resumed", Worker(resume_from=keeper.kept[7]))
    np.testing.assert_array_equal(resumed.logits["test"], whole.logits["test"])


def test_a_member_scores_odd_texts_and_refuses_another_base(llama, tmp_path):
    base = shutil.copytree(llama, tmp_path / "base")
    run(decoders.lora_job(base, epochs=1, layers=1), tmp_path)
    texts = ["", "<pad>", "😀 so happy </s>", "gloomy " * 500]
    member = member_kind("lora").load(tmp_path / "member")
    alone = np.concatenate([member.logits([text]) for text in texts])
    np.testing.assert_allclose(member.logits(texts), alone, atol=1e-4)

    decoders.save_decoder(base, initializer_range=0.2)
    with pytest.raises(UserError, match=r"base model .* changed"):
        member_kind("lora").load(tmp_path / "member")
    shutil.rmtree(base)
    with pytest.raises(UserError, match=r"base model .* is gone"):
        member_kind("lora").load(tmp_path / "member")


@pytest.mark.parametrize(
    ("lora", "message"),
    [({"zero_stage": 3}, "needs DeepSpeed"), ({"targets": ["nowhere"]}, "lora.targets")],
)
def test_what_cannot_be_done_is_refused(lora, message, llama, tmp_path):
    with pytest.raises(UserError, match=message):
        run(decoders.lora_job(llama, lora=lora), tmp_path)


def test_how_it_is_made_to_fit_is_no_part_of_the_key(llama):
    job = decoders.lora_job(llama)
    fitted = {"zero_stage": 3, "offload": True, "gradient_checkpointing": False}
    assert decoders.lora_job(llama, workers=2, lora=fitted).key == job.key
    assert decoders.lora_job(llama, lora={"rank": 4}).key != job.key


def test_a_presets_settings_for_encoders_stay_away(llama):
    job = tiny.job(f"lora:{llama}")
    assert (job.member.dropout, job.member.freeze_embeddings) == (None, False)
    assert (job.member.lora.rank, job.member.lora.alpha, job.member.lora.dropout) == (8, 16, 0.1)
    seven_billion = replace(job.base, config={"hidden_size": 4096, "num_hidden_layers": 32})
    assert replace(job, base=seven_billion).learning_rate == 2e-4


def test_a_plain_member_may_be_a_small_decoder_but_not_a_large_one(llama, tmp_path):
    job = tiny.job(llama, decoders.dataset(), epochs=4)
    assert validation_f1(job, run(job, tmp_path / "out")) > 0.8
    large = shutil.copytree(llama, tmp_path / "large") / "config.json"
    sizes = {"hidden_size": 4096, "num_hidden_layers": 32, "intermediate_size": 11008}
    large.write_text(json.dumps(json.loads(large.read_text()) | sizes))
    with pytest.raises(UserError, match="--member lora:"):
        tiny.job(str(large.parent))
