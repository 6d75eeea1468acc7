import json
import signal
from contextlib import contextmanager

import pytest
import ray

import emoray
from emoray.errors import UserError
from emoray.pipelines.request import check_request
from emoray.pipelines.tuning.trials import StoredSearch
from emoray.pipelines.tuning.tune import tune_ensemble
from emoray.runs.progress import ProgressView
from tests import tiny
from tests.commands import invoke
from tests.decoders import save_decoder
from tests.local_cluster import BUCKET, Cluster, s3_server


class Watcher(ProgressView):
    def __init__(self):
        self.notes, self.shown = [], []

    def note(self, message):
        self.notes.append(message)

    @contextmanager
    def live(self):
        yield lambda news: self.shown.extend(news.items())

    def steps(self, name):
        return [p.step for shown, p in self.shown if shown == name and p.stage == "training"]


@pytest.fixture
def data(tmp_path):
    return tiny.write_csv(tmp_path / "data.csv")


def by_member(report):
    members = {trial.member for trial in report.trials}
    return {name: [trial for trial in report.trials if trial.member == name] for name in members}


def reserved_groups():
    return [g for g in ray.util.placement_group_table().values() if g["state"] != "REMOVED"]


@contextmanager
def ctrl_c_once_the_preset_has_a_checkpoint():
    save, pressed = StoredSearch.save, []

    def save_and_press(search, folder):
        save(search, folder)
        trials = search.trials
        if search.member == "sound" and trials and trials[0].checkpoint and not pressed:
            pressed.append(signal.raise_signal(signal.SIGINT))

    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(StoredSearch, "save", save_and_press)
        yield


@pytest.mark.usefixtures("private_ray")
def test_a_search_resumes_and_ends_with_a_model_of_its_winners(base_model, data, tmp_path, capfd):
    members = [
        {"name": "sound", "model": base_model(), "checkpoint_seconds": 0.2},
        {"name": "wild", "model": base_model(), "learning_rate": 1e30},
    ]
    settings = {
        "preset": "balanced",
        "members": members,
        "training": {"epochs": 4, "batch_size": 8, "precision": "fp32"},
        "tuning": {"trials": 5, "learning_rate_range": [1e-5, 1e-2], "rungs": [0.2, 0.5]},
    }
    config, out, view = tmp_path / "config.yaml", tmp_path / "run", Watcher()
    config.write_text(json.dumps(settings))
    handler = signal.getsignal(signal.SIGINT)
    capfd.readouterr()

    with ctrl_c_once_the_preset_has_a_checkpoint():
        tune_ensemble(check_request(data, out, {"config": config}, for_tuning=True), ProgressView())
    assert not (out / "model").exists()
    report, failures = tune_ensemble(
        check_request(data, out, {"config": config}, for_tuning=True), view
    )

    assert not failures and not reserved_groups()
    assert signal.getsignal(signal.SIGINT) is handler
    assert capfd.readouterr().out == ""
    assert view.steps("sound trial 0")[0] > 1
    trials = by_member(report)
    assert [len(trials[name]) for name in ("sound", "wild")] == [5, 5]
    assert any(trial.stopped_early and trial.steps < trial.full_steps for trial in report.trials)
    assert trials["wild"][0].score is None
    preset, [winner] = trials["sound"][0], [trial for trial in trials["sound"] if trial.winner]
    assert not preset.stopped_early and not winner.stopped_early and winner.score >= preset.score
    assert any(point.epoch < 1 for point in preset.curve)

    # The winners were not trained again, and their weights are the model's.
    assert not view.steps("sound") and not view.steps("wild")
    assert emoray.load(out).predict(["i am so furious today"]) == ["anger"]
    assert "<h2>Tuning</h2>" in (out / "report.html").read_text()
    logged = {file.parent for file in out.glob("logs/tensorboard/sound-*/trial-*/events.*")}
    assert len(logged) == 5
    assert not (out / ".work").exists()

    model = (out / "model" / "manifest.json").read_bytes()
    printed = invoke("tune", data, "--out", out, "--config", config).stdout
    assert f"sound: trial {winner.number}, learning_rate" in printed
    again = invoke("train", data, "--out", out, "--config", out / "tuning" / "config.yaml")
    assert "sound: reused" in again.stderr and "wild: reused" in again.stderr
    with pytest.raises(UserError, match="--overwrite"):
        invoke("tune", data, "--out", out, "--config", config, "--trials", 6)
    assert (out / "model" / "manifest.json").read_bytes() == model


@pytest.mark.usefixtures("private_ray")
def test_a_search_on_few_rows_learns_from_all_and_mends_a_poor_rate(base_model, tmp_path):
    data = tiny.write_csv(tmp_path / "data.csv", 150, multi_label=True)
    member = {"model": base_model(), "learning_rate": 1e-7, "head": "random", "epochs": 8}
    config = {"members": [member], "metric": "micro-f1", "tuning": {"trials": 7}}
    request = check_request(data, tmp_path / "run", {"config": config}, for_tuning=True)
    report, _ = tune_ensemble(request, ProgressView())

    [winner] = [trial for trial in report.trials if trial.winner]
    assert (report.split, report.rows, winner.metric) == ("out-of-fold", 150, "micro-f1")
    assert winner.score > report.trials[0].score + 0.15 and winner.steps == winner.full_steps
    page = (tmp_path / "run" / "report.html").read_text()
    assert "Held-out micro F1" in page and "the rarest third of the labels" in page


def test_a_linear_member_alone_is_refused(data, tmp_path):
    with pytest.raises(UserError, match="nothing to tune"):
        invoke("tune", data, "--out", tmp_path / "run", "--member", "linear")


@pytest.mark.slow
@pytest.mark.usefixtures("private_ray")
def test_trials_span_both_cpus_and_a_stopped_one_frees_them(base_model, data, tmp_path):
    # The later trials cannot learn, and would take far longer than it takes to stop them.
    settings = {
        "training": {"workers": 2, "epochs": 40, "patience": None, "precision": "fp32"},
        "tuning": {"trials": 3, "learning_rate_range": [1e-9, 1e-8]},
    }
    options = {"preset": "balanced", "members": [base_model()], "config": settings}
    report, _ = tune_ensemble(
        check_request(data, tmp_path / "run", options, for_tuning=True), ProgressView()
    )

    assert [trial.stopped_early for trial in report.trials] == [False, True, True]
    assert report.trials[0].winner and not reserved_groups()


@pytest.mark.slow
@pytest.mark.usefixtures("private_ray")
def test_a_lora_baseline_is_tuned_beside_a_member(base_model, data, tmp_path):
    baselines = {"models": [save_decoder(tmp_path / "llama")], "zero_shot": False}
    settings = {
        "training": {"epochs": 1},
        "baselines": {**baselines, "training": {"epochs": 1}},
        "tuning": {"trials": 2},
    }
    options = {"preset": "balanced", "members": [base_model()], "config": settings}
    view, out = Watcher(), tmp_path / "run"
    report, failures = tune_ensemble(
        check_request(data, out, options, for_tuning=True), view, baselines=True
    )

    assert not failures and not view.steps("llama")
    assert set(by_member(report)) == {"bert", "llama"}
    assert [row.tuning_trials for row in report.baselines] == [2]
    assert list(out.glob("baselines/llama/adapter/*.safetensors"))


@pytest.mark.slow
def test_time_runs_out_on_another_node_with_only_s3_between(base_model, tmp_path):
    data, config = tiny.write_csv(tmp_path / "data.csv", multi_label=True), tmp_path / "fast.yaml"
    config.write_text("training: {epochs: 4, checkpoint_seconds: 0.1}\ntuning: {rungs: []}")
    options = "--preset", "quick", "--member", base_model(), "--config", config, "--minutes", 0.001
    with s3_server() as keys, Cluster(keys) as cluster:
        cluster.add_node(cpus=2)
        places = "--out", f"{BUCKET}/run", "--address", cluster.address
        ran = cluster.run("-m", "emoray", "tune", data, *options, *places)

    assert ran.returncode == 0, ran.stderr
    assert "trial 0: done" in ran.stderr and "trial 1: stopped" in ran.stderr
    assert "trial 2" not in ran.stderr and "bert: reused" in ran.stderr
    assert f"Config: {BUCKET}/run/tuning/config.yaml" in ran.stdout
