"""Short jobs, which run as plain Ray tasks."""

from contextlib import ExitStack
from dataclasses import replace

from emoray.cluster import trainer
from emoray.cluster.launcher import Launcher
from emoray.errors import TrainingError
from emoray.runs.folder import RunFolder
from emoray.runs.progress import ProgressView
from tests import tiny


def test_they_need_no_ray_train_and_fail_alone(private_ray, base_model, tmp_path, monkeypatch):
    monkeypatch.delattr(trainer, "fit")
    data = tiny.dataset(train=96, held_out=0)
    good = [tiny.job(model, data, head="probe") for model in (base_model(), "linear")]
    diverging = tiny.job(base_model("roberta"), data, learning_rate=1e30)
    bug = replace(tiny.job(f"probe:{base_model('mpnet')}", data), labels=None)
    folder = RunFolder(tmp_path)
    with folder.locked(), ExitStack() as stack:
        failures = Launcher(folder, None, ProgressView(), stack).finish([*good, diverging, bug])
    assert all(folder.result(job.key).validation_score(job) > 0.6 for job in good)
    assert all(job.kind.load(folder.member_files(job.key)).logits(["a"]).size == 3 for job in good)
    assert not list(folder.checkpoints.glob("*/checkpoint_*"))
    assert {name: type(error) for name, error in failures.items()} == {
        "roberta": TrainingError,
        "mpnet": TrainingError,
    }
    assert "learning_rate" in str(failures["roberta"]) and "TypeError" in str(failures["mpnet"])


def test_only_what_has_little_to_lose_is_short(base_model):
    few = tiny.dataset(held_out=0)
    assert tiny.job(base_model(), few).is_short and tiny.job("linear").is_short
    for more in {"epochs": 1000}, {"checkpoint_seconds": 5}, {"workers": 2}:
        assert not tiny.job(base_model(), **more).is_short
