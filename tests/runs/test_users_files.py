"""emoray removes only what it wrote."""

import shutil

import pytest

import emoray
from emoray.config.loading import load_config
from emoray.model.manifest import file_sizes
from emoray.pipelines.tuning.winners import write_config
from emoray.runs.folder import RunFolder
from tests import decoders, tiny
from tests.commands import invoke

pytestmark = pytest.mark.usefixtures("without_ray")


@pytest.fixture
def out(tmp_path):
    return tmp_path / "run"


@pytest.fixture
def run(out, tmp_path):
    common = tiny.write_csv(tmp_path / "data.csv", 120), "--out", out, "--epochs", 1, "--overwrite"
    return lambda command, *options: invoke(
        command, *common, "--no-student", "--preset=balanced", *options
    )


def put(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("mine")
    return {folder / name for name in names}


def mine(folder):
    return {file for file in folder.rglob("*") if file.is_file() and file.read_bytes() == b"mine"}


def test_they_stay_in_every_folder_and_all_of_ours_that_is_old_goes(run, out, tmp_path):
    run("train", "--member", "linear", "--member", "linear")
    old = [folder.name for folder in (out / "stored").iterdir()]
    theirs = put(
        out,
        *("model/.git/HEAD", "model/LICENSE", "model/README.md", "model/combiner/notes.txt"),
        *("model/members/linear/notes.txt", "model/members/linear-2/deep/notes.txt"),
        *("stored/notes.txt", "stored/mine/a", "stored/mine-0123456789ab/record.json"),
        *("stored/0123456789ab/contents.json", "stored/0123456789abcdef/train.parquet"),
        *(f"stored/{key}/notes.txt" for key in old),
        *("tuning/notes.json", "baselines/mine/baseline.json", "logs/notes.txt"),
        *(".work/notes.txt", ".work/staging/mine/a", ".work/finished/mine-0123456789ab/a"),
        *(".work/checkpoints/mine/checkpoint_1", ".work/checkpoints/mine-0123456789ab/a"),
    )
    result = next((out / "stored").glob("linear-2-*"))
    copy = shutil.copytree(
        result, out / "stored/copy-0123456789ab", ignore=lambda *_: ["notes.txt"]
    )
    (out / "model/data").symlink_to(tmp_path / "data.csv")
    (out / "model/empty").mkdir()

    run("train", "--member", "linear", "--member", "linear")
    invoke("combine", out, "--combiner", "stacking")
    run("train", "--member", "linear", "--seed", 1)
    assert mine(out) == theirs
    assert (out / "model/data").is_symlink() and (out / "model/empty").is_dir()
    assert set(file_sizes(copy)) == {"record.json", "logits.safetensors"}
    assert {name for key in old for name in file_sizes(out / "stored" / key)} == {"notes.txt"}
    assert set(file_sizes(out / "model/members/linear-2")) == {"deep/notes.txt"}
    assert "library_name: emoray" in (out / "model/MODEL_CARD.md").read_text()

    run("train", "--member", "linear", "--member", "linear")
    invoke("combine", out)
    assert mine(out) == theirs
    assert not any("notes" in name for name in emoray.load(out).manifest.file_sizes)


def test_a_card_is_replaced_until_the_user_edits_it(run, out):
    card = out / "model/README.md"
    run("train", "--member", "linear")
    first = card.read_text()
    run("train", "--member", "linear", "--member", "linear")
    assert card.read_text() != first and list(card.parent.glob("*.md")) == [card]
    card.write_text(edited := card.read_text() + "Licence: MIT\n")
    for _ in range(2):
        invoke("combine", out)
    assert card.read_text() == edited
    assert {file.name for file in card.parent.glob("*.md")} == {"README.md", "MODEL_CARD.md"}


def test_what_is_in_the_way_is_renamed_and_no_link_is_written_through(run, out, tmp_path):
    run("train", "--member", "linear")
    elsewhere = shutil.move(out / "model/members/linear", tmp_path / "elsewhere")
    (out / "model/members/linear").symlink_to(elsewhere)
    weights = (elsewhere / "linear.safetensors").read_bytes()
    put(out / "model", "members/linear-2/linear.safetensors", "combiner/ensemble.json")
    run("train", "--member", "linear", "--member", "linear", "--seed", 1)
    kept = "members/linear-2/linear.kept-1.safetensors", "combiner/ensemble.kept-1.json"
    assert mine(out) == {out / "model" / name for name in kept}
    assert (out / "model/members/linear.kept-1/linear.safetensors").read_bytes() == weights
    assert emoray.load(out).predict(["happy thrilled"]) == ["joy"]


def test_a_model_folder_that_is_a_link_stays_one(run, out, tmp_path):
    run("train", "--member", "linear")
    (out / "model").symlink_to(shutil.move(out / "model", tmp_path / "deployed"))
    run("train", "--member", "linear", "--member", "linear")
    assert len(emoray.load(tmp_path / "deployed").manifest.members) == 2


def test_they_stay_beside_a_baseline_that_is_replaced_or_dropped(run, out, tmp_path):
    llama = decoders.save_decoder(tmp_path / "llama")
    with pytest.raises(emoray.UserError, match="typo failed"):
        run("baselines", "--model", llama, "--model", "nobody/typo")
    theirs = put(out / "baselines", "llama/adapter/LICENSE", "llama/zero-shot/a", "typo/notes.txt")
    run("baselines", "--model", llama, "--no-lora", "--seed", 1)
    assert mine(out) == theirs
    assert set(file_sizes(out / "baselines/llama/adapter")) == {"LICENSE"}
    assert set(file_sizes(out / "baselines/typo")) == {"notes.txt"}


def test_a_tuned_config_that_the_user_edited_is_kept(out):
    folder = RunFolder(out)
    with folder.locked():
        for preset in ("quick", "balanced"):
            write_config(folder, load_config(preset))
        assert set(file_sizes(folder.tuning)) == {"config.yaml"}
        put(folder.tuning, "config.yaml")
        write_config(folder, load_config("quick"))
    assert mine(out) == {folder.tuning / "config.kept-1.yaml"}
