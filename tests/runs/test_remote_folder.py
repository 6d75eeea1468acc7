"""`--out s3://`, against a real server."""

import json
import secrets
from contextlib import contextmanager
from itertools import groupby

import pytest

import emoray
from emoray.errors import UserError
from emoray.model.location import find_model_folder
from emoray.model.manifest import file_sizes
from emoray.runs.folder import RunFolder
from emoray.storage import lease, objects
from emoray.storage.location import Location, locate
from tests import decoders, tiny
from tests.commands import invoke
from tests.local_cluster import BUCKET, s3_server

pytestmark = pytest.mark.usefixtures("without_ray")


@pytest.fixture(scope="module")
def server():
    with s3_server() as environment:
        yield environment


@pytest.fixture
def move_to(monkeypatch, tmp_path):
    """Go on as another machine."""
    return lambda machine: monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / machine))


@pytest.fixture
def out(server, monkeypatch, move_to):
    for name, value in server.items():
        monkeypatch.setenv(name, value)
    move_to("first")
    monkeypatch.setattr(lease, "RENEWAL_SECONDS", 0.2)
    return f"{BUCKET}/{secrets.token_hex(4)} a/run"


class Killed(BaseException):
    pass


def before_each_write(monkeypatch, hook):
    def hooked(write):
        def attempt(*arguments):
            place = next(each for each in arguments if isinstance(each, Location))
            if ".lock" not in place.path:
                hook(place.path)
            write(*arguments)

        return attempt

    for name in ("write", "upload", "remove_file", "remove_folder"):
        monkeypatch.setattr(objects, name, hooked(getattr(objects, name)))


@contextmanager
def killed_at(suffix, monkeypatch):
    """From the write of that file on, nothing reaches the storage."""
    paths = []

    def die(path):
        paths.append(path)
        if any(path.endswith(suffix) for path in paths):
            raise Killed

    with pytest.raises(Killed), monkeypatch.context() as patch:
        before_each_write(patch, die)
        yield


def publish(out, version):
    folder = RunFolder(out)
    with folder.locked(), folder.staged() as model:
        sizes = dict.fromkeys(["a", f"only-in-{version}"], len(version))
        for name in sizes:
            (model / name).write_text(version)
        (model / "manifest.json").write_text(json.dumps({"id": version, "file_sizes": sizes}))
        folder.publish(model)


def version_in(place):
    files = {file.name: file.read_text() for file in find_model_folder(place).iterdir()}
    version = json.loads(files.pop("manifest.json"))["id"]
    assert files == dict.fromkeys(["a", f"only-in-{version}"], version)
    return version


def test_every_command_takes_a_uri(out, without_ray, move_to, tmp_path):
    data = tiny.write_csv(tmp_path / "data.csv")
    train = "train", data, "--out", out, "--member", "linear", "--combiner", "mean"
    assert f"{out}/report.html" in invoke(*train).stdout
    files = set(objects.listing(locate(out)))
    assert {"model/manifest.json", "report.html"} <= files
    assert {name for name in files if name.startswith(".")} == {".emoray"}
    assert not list((tmp_path / "first").rglob("*.parquet")), "texts were left on the driver"

    move_to("second")
    with pytest.raises(UserError, match=f"{out} already holds a model"):
        invoke(*train, "--seed", 1)
    before = emoray.load(out).manifest.id
    invoke("combine", f"{out}/model", "--combiner", "stacking")
    assert without_ray == ["linear"]
    model = emoray.load(f"{out}/model/")
    assert model.manifest.id != before
    assert model.predict(["i am so happy"]) == ["joy"]
    assert emoray.load(out).folder == model.folder
    assert "joy" in invoke("predict", out, "i am so happy").stdout
    assert "macro F1" in invoke("evaluate", out, data).stdout


def test_a_users_objects_stay_and_are_not_downloaded_with_the_model(out, tmp_path):
    train = "train", tiny.write_csv(tmp_path / "data.csv"), "--out", out, "--member", "linear"
    train += "--preset", "balanced"
    invoke(*train)
    theirs = {"model/.git/HEAD", "model/README.md", "model/members/linear/notes.txt"}
    theirs |= {"stored/mine-0123456789ab/a", ".work/notes.txt", ".work/checkpoints/mine/a"}
    for name in theirs:
        objects.write(locate(f"{out}/{name}"), b"mine")
    before = set(objects.listing(locate(out)))
    invoke(*train, "--seed", 1, "--overwrite")
    assert {objects.read(locate(f"{out}/{name}")) for name in theirs} == {b"mine"}
    after = set(objects.listing(locate(out)))
    assert not {name for name in before & after - theirs if name.startswith("stored/")}
    model = emoray.load(out)
    assert set(file_sizes(model.folder)) == {"manifest.json", *model.manifest.file_sizes}


def test_a_study_with_a_lora_member_goes_to_a_uri_and_is_used_from_there(
    out, base_model, move_to, tmp_path
):
    data, llama = tiny.write_csv(tmp_path / "d.csv", 120), decoders.save_decoder(tmp_path / "llama")
    members = "--member", base_model(), "--member", f"lora:{llama}", "--combiner", "mean"
    options = "--model", llama, "--no-lora", "--epochs", 1, "--no-student", "--max-loss", 0
    invoke("baselines", data, "--out", out, "--ensemble", *members, *options)
    files = set(objects.listing(locate(out)))
    assert "baselines/llama-2/baseline.json" in files
    assert {name for name in files if name.startswith(".")} == {".emoray"}

    move_to("second")
    invoke("export", out, "--member", "bert", "--out", tmp_path / "bert")
    assert (tmp_path / "bert/model.safetensors").is_file()
    invoke("predict", out, "--input", data, "--output", f"{out}/scored.jsonl")
    assert objects.read(locate(f"{out}/scored.jsonl")).count(b"\n") == 120
    assert emoray.load(out).member_names == ["bert", "llama"]


def test_a_baseline_is_whole_between_any_two_writes(out, without_ray, monkeypatch, tmp_path):
    data, llama = tiny.write_csv(tmp_path / "d.csv", 120), decoders.save_decoder(tmp_path / "llama")
    command, seen = ("baselines", data, "--out", out, "--model", llama), []

    def read(name):
        """As the next run would find it, if this one were killed now."""
        doomed = json.loads(objects.read(locate(f"{out}/.unfinished.json")) or "[]")
        name = f"baselines/llama/{name}"
        return None if name in doomed else objects.read(locate(f"{out}/{name}"))

    def look(path=None):
        if path is None or "/baselines/" in path or path.endswith(".unfinished.json"):
            keys = json.loads(read("baseline.json"))["keys"]
            assert all(read(f"{method}/record.json") for method in keys)
            if "lora" in keys:
                seen.append((keys["lora"], read("adapter/adapter_model.safetensors")))

    invoke(*command, "--epochs", 1, "--no-zero-shot")
    before_each_write(monkeypatch, look)
    with killed_at("adapter/adapter_model.safetensors", monkeypatch):
        invoke(*command, "--epochs", 2, "--overwrite")
    invoke(*command, "--epochs", 2, "--overwrite")
    look()
    assert len(set(seen)) == len(dict(seen)) == 2
    assert without_ray == ["llama", "llama", "llama.zero-shot"]


def test_readers_get_the_old_model_or_the_new_between_any_two_writes(out, monkeypatch):
    publish(out, "old")
    seen = []
    before_each_write(monkeypatch, lambda _: seen.append(version_in(f"{out}/model")))
    publish(out, "new")
    assert [version for version, _ in groupby(seen)] == ["old", "new"]


@pytest.mark.parametrize(("file", "left"), [(".model-next/a", "old"), ("/model/a", "new")])
def test_the_next_run_mends_a_replacement_that_was_killed(file, left, out, monkeypatch):
    publish(out, "old")
    objects.write(locate(f"{out}/model/.git/HEAD"))
    with killed_at(file, monkeypatch):
        publish(out, "new")
    assert version_in(out) == left
    with RunFolder(out).locked():
        assert json.loads(objects.read(locate(f"{out}/model/manifest.json")))["id"] == left
        files = {"manifest.json", "a", f"only-in-{left}", ".git/HEAD"}
        assert set(objects.listing(locate(f"{out}/model"))) == files
        assert not objects.listing(locate(f"{out}/.model-next"))


def test_a_result_that_was_half_pushed_is_gone_for_the_next_run(out, monkeypatch):
    folder = RunFolder(out)
    with killed_at("half/inner/b", monkeypatch), folder.locked():
        for key in ("whole", "half"):
            with folder.storing(key) as place:
                (place / "inner").mkdir()
                (place / "inner/a").touch(), (place / "inner/b").touch()
    assert list(objects.listing(locate(f"{out}/stored/half"))) == ["inner/a"]
    with folder.locked():
        assert [path.name for path in folder.stored.iterdir()] == ["whole"]
    assert not objects.listing(locate(f"{out}/stored/half"))


def test_a_reader_starts_again_when_the_model_changes_under_it(out, monkeypatch):
    publish(out, "old")
    download = objects.download

    def download_then_replace(file, target):
        download(file, target)
        monkeypatch.setattr(objects, "download", download)
        publish(out, "new")

    monkeypatch.setattr(objects, "download", download_then_replace)
    assert version_in(out) == "new"


def test_a_second_run_is_refused_from_this_machine_and_from_another(out, move_to):
    with RunFolder(out).locked():
        for machine in ("first", "second"):
            move_to(machine)
            with pytest.raises(UserError, match=f"Another run is writing to {out}"):
                publish(out, "new")
    publish(out, "new")


def test_a_silent_run_loses_its_turn_and_writes_no_more(out, move_to, monkeypatch):
    monkeypatch.setattr(lease, "EXPIRY_SECONDS", 1)
    sleeper = RunFolder(out)
    with monkeypatch.context() as patch, pytest.raises(UserError, match="took over"):
        patch.setattr(lease.Lease, "_keep_renewing", lambda *_: None)
        with sleeper.locked(), sleeper.staged() as model:
            move_to("second")
            publish(out, "new")
            (model / "manifest.json").write_text("late")
            sleeper.publish(model)
    assert version_in(out) == "new"


def test_mistakes_name_the_uri_and_no_key(out):
    with pytest.raises(UserError, match=f"no model in {out}"):
        emoray.load(out)
    objects.write(locate(f"{out}/model/theirs"))
    with pytest.raises(UserError, match=f"{out}/model is not from emoray"):
        RunFolder(out).check_usable()
    with pytest.raises(UserError, match="Cannot write s3://absent/run"):
        publish("s3://absent/run", "new")
    with pytest.raises(UserError, match="AWS_SECRET_ACCESS_KEY") as refusal:
        RunFolder("s3://key:hunter2/x@bucket/run")
    assert "hunter2" not in str(refusal.value)
