import json
import shutil

import numpy as np
import pytest
from typer.testing import CliRunner

import emoray
from emoray.cli.main import app
from emoray.errors import UserError
from tests import decoders, tiny
from tests.commands import invoke


@pytest.fixture(scope="module")
def llama(tmp_path_factory):
    return decoders.save_decoder(tmp_path_factory.mktemp("decoders") / "llama")


@pytest.fixture
def common(tmp_path):
    """The arguments of every command, for a run in `tmp_path / "run"`."""
    data = tiny.write_csv(tmp_path / "data.csv", 120)
    return [data, "--out", tmp_path / "run", "--epochs", 1, "--preset", "balanced"]


def report(tmp_path):
    return json.loads((tmp_path / "run" / "report.json").read_bytes())


def methods(tmp_path):
    return {row["name"]: set(row["methods"]) for row in report(tmp_path)["baselines"]}


def test_baselines_alone_add_up_over_runs_and_join_a_later_ensemble(
    common, llama, tmp_path, without_ray
):
    printed = invoke("baselines", *common, "--member", llama).stdout
    assert all(word in printed for word in ("zero-shot", "LoRA", "texts/s", "adapter"))
    adapter = tmp_path / "run" / "baselines" / "llama" / "adapter"
    assert decoders.stock_logits(adapter, ["so happy"]).shape == (1, 3)

    invoke("baselines", *common, "--model", llama, "--shots", 2, "--examples", "nearest")
    assert sorted(without_ray) == ["llama", "llama.few-shot", "llama.zero-shot"]
    assert not (tmp_path / "run" / ".work").exists()
    with pytest.raises(UserError, match="already holds an adapter"):
        invoke("baselines", *common, "--model", llama, "--epochs", 2)
    with pytest.raises(UserError, match="another split"):
        invoke("baselines", *common, "--model", llama, "--seed", 1)

    assert "LoRA" in invoke("train", *common, "--member", "linear").stdout
    assert methods(tmp_path) == {"llama": {"zero-shot", "few-shot", "lora"}}
    invoke("train", *common, "--member", "linear", "--seed", 1, "--overwrite")
    assert methods(tmp_path) == {}
    assert adapter.is_dir()


@pytest.mark.parametrize(
    ("first", "second", "split"),
    [("quick", "balanced", "out-of-fold"), ("balanced", "quick", "test")],
)
def test_baselines_take_the_models_split_whatever_the_preset(
    first, second, split, common, llama, tmp_path, without_ray
):
    invoke("train", *common, "--member", "linear", "--preset", first)
    invoke("baselines", *common, "--model", llama, "--preset", second)
    assert methods(tmp_path) == {"llama": {"zero-shot", "lora"}}
    assert report(tmp_path)["split"] == split


def test_baselines_join_an_ensemble_on_the_same_split_only(common, llama, tmp_path, without_ray):
    invoke("train", *common, "--member", "linear")
    before = emoray.load(tmp_path / "run").manifest
    with pytest.raises(UserError, match="would not compare"):
        invoke("baselines", *common, "--model", llama, "--seed", 1, "--overwrite")
    invoke("baselines", *common, "--model", llama, "--no-lora")
    assert report(tmp_path)["baselines"][0]["methods"]["zero-shot"]["against_chosen"]
    assert emoray.load(tmp_path / "run").manifest == before


def test_one_job_trains_both_and_a_lora_member_predicts(llama, tmp_path, without_ray):
    data = tiny.write_csv(tmp_path / "data.csv", 120, multi_label=True)
    (config := tmp_path / "config.yaml").write_text("combiner: mean")
    arguments = [data, "--out", tmp_path / "run", "--epochs", 1, "--config", config, "--shots", 2]
    members = ["--member", "linear", "--member", f"lora:{llama}"]
    invoke("baselines", *arguments, "--ensemble", *members, "--model", llama)
    assert methods(tmp_path) == {"llama-2": {"zero-shot", "few-shot", "lora"}}

    model = emoray.load(shutil.copytree(tmp_path / "run" / "model", tmp_path / "moved"))
    [explained] = model.classify(["so happy"], explain=True, full=True)
    assert [vote["name"] for vote in explained["members"]] == ["linear", "llama"]
    assert np.isfinite(list(explained["scores"].values())).all()
    saved = b"".join(file.read_bytes() for file in model.folder.rglob("*") if file.is_file())
    assert not any(text.encode() in saved for text, _ in tiny.rows(120, True) if len(text) > 20)


def test_what_fails_takes_no_other_down(common, llama, tmp_path, without_ray):
    short = decoders.save_decoder(tmp_path / "short", max_position_embeddings=16)
    with pytest.raises(UserError, match="Lower --shots"):
        invoke("baselines", *common, "--model", short, "--no-lora")
    assert "at most 16" in report(tmp_path)["baselines"][0]["error"]
    models = ["--model", "./missing", "--model", short, "--model", llama]
    result = CliRunner().invoke(app, list(map(str, ["baselines", *common, *models])))
    assert "short.zero-shot failed" in str(result.exception)
    assert "There is no model folder" in result.stderr
    assert methods(tmp_path) == {
        "llama": {"zero-shot", "lora"},
        "short": {"lora"},
        "missing": set(),
    }
    invoke("baselines", *common, "--model", llama)
    assert set(methods(tmp_path)) == {"llama", "short"}


def test_mistakes_are_refused_before_anything_is_written(common, llama, base_model, tmp_path):
    remote = shutil.copytree(llama, tmp_path / "remote")
    (remote / "config.json").write_text('{"model_type": "own", "auto_map": {"AutoModel": "a.B"}}')
    for arguments, message in [
        (["--member", base_model()], "not a causal language model.*--ensemble"),
        (["--model", remote], "no remote code"),
        (["--model", "nobody/nothing"], "Cannot get the model"),
        (["--model", llama, "--zero-stage", 1], "`zero_stage` cannot be 1"),
        (["--model", llama, "--workers", 0], "`workers` cannot be 0"),
        (["--model", llama, "--shots", 500], "Lower --shots"),
        (["--model", llama, "--examples", "nearest"], "with --shots"),
        (["--model", llama, "--no-lora", "--no-zero-shot"], "nothing to run"),
    ]:
        with pytest.raises(UserError, match=message):
            invoke("baselines", *common, *arguments)
    (config := tmp_path / "config.yaml").write_text(f"members: [{{model: {llama}, kind: prompt}}]")
    with pytest.raises(UserError, match="A prompt cannot be a member"):
        invoke("train", *common, "--config", config)
    assert not (tmp_path / "run").exists()


@pytest.mark.slow
def test_on_ray_two_ranks_train_while_a_model_that_is_too_big_is_refused(
    common, llama, tmp_path, private_ray
):
    huge = shutil.copytree(llama, tmp_path / "huge") / "config.json"
    sizes = {"hidden_size": 65536, "intermediate_size": 65536, "num_hidden_layers": 200}
    huge.write_text(json.dumps(json.loads(huge.read_text()) | sizes))
    (config := tmp_path / "config.yaml").write_text(
        "baselines: {training: {checkpoint_seconds: 0}}"
    )
    flags = ["--config", config, "--workers", 2, "--zero-stage", 3]
    with pytest.raises(UserError, match="huge is too big"):
        invoke("baselines", *common, *flags, "--model", huge.parent, "--model", llama)
    assert methods(tmp_path) == {"llama": {"zero-shot", "lora"}, "huge": set()}
    facts = json.loads((tmp_path / "run/baselines/llama/adapter/training.json").read_text())
    assert (facts["engine"], facts["zero_stage"], facts["workers"]) == ("deepspeed", 3, 2)
