"""Each script in ray_jobs/, by the manual's own line. Workers have no keys and no base model."""

import re

import httpx2
import numpy as np
import pytest

from emoray.storage import objects
from emoray.storage.location import locate
from tests import scoring
from tests.hosts.cluster import DASHBOARD, job
from tests.hosts.runs import RECIPE, Run
from tests.hosts.store import BUCKET

pytestmark = pytest.mark.hosts
BASELINES = {"models": ["./llama"], "training": {"epochs": 1, "learning_rate": 0.01}}


def test_hosts_share_no_files_and_have_no_way_out(cluster):
    for machine in cluster.machines:
        for folder in "/run/home", "/tmp", "/var/tmp", "/dev/shm":
            assert machine.run("mkdir", f"{folder}/only-one-may").returncode == 0
        assert machine.run("test", "-w", "/etc").returncode != 0
        (route,) = machine.run("ip", "route").stdout.splitlines()
        assert route.startswith("10.77.0.0/24")


def test_a_job_needs_the_token_and_the_tunnel(cluster):
    assert cluster.start("ray job submit -- true", RAY_AUTH_TOKEN="wrong").wait(120) != 0
    assert "Authentication" in cluster.output()
    assert httpx2.get(f"{DASHBOARD}/api/jobs/").status_code == 401
    with pytest.raises(httpx2.ConnectError):
        httpx2.get(f"http://{cluster.head.address}:8265/api/jobs/")


def test_check(cluster):
    output = cluster.run(f"{job('check')} --out s3://{BUCKET}/checked")
    assert len(re.findall("^ok ", output, re.MULTILINE)) == 5, output
    assert not objects.listing(locate(f"s3://{BUCKET}/checked"))


def test_train_and_score(cluster, tmp_path):
    run = Run(cluster, members=["./bert", "linear"], training=RECIPE | {"epochs": 6})
    assert f"{run.out}/report.html" in cluster.run(f"{run.command('train')} --student")
    model = run.model()
    assert model.predict(["i am so happy", "we feel gloomy"]) == ["joy", "sadness"]
    assert not run.files(".work")

    rows = [row for row in scoring.numbered(3000) if row["text"]]
    source, scored = f"{run.out}-rows.parquet", f"{run.out}-scored.parquet"
    objects.upload(scoring.save(tmp_path / "rows.parquet", rows), locate(source))
    cluster.run(f"{job('score')} {run.out} --input {source} --output {scored}")
    objects.download(locate(scored), tmp_path / "scored.parquet")
    np.testing.assert_allclose(
        scoring.scores_in(scoring.read(tmp_path / "scored.parquet")),
        model.predict_proba([row["text"] for row in rows]),
        atol=1e-3,
    )


def test_a_folder_that_only_the_head_has_is_refused(cluster):
    train = cluster.start(f"{job('train')} data.csv --out /tmp/run --member ./bert")
    assert train.wait(600) != 0
    assert "cannot see /tmp/run" in cluster.output()


def test_tune(cluster):
    run = Run(cluster, members=["./bert"])
    cluster.run(f"{run.command('tune')} --trials 3")
    trials = run.report()["trials"]
    assert len(trials) == 3 and sum(trial["winner"] for trial in trials) == 1
    assert run.model().member_names == ["bert"]


def test_baselines(cluster):
    run = Run(cluster, baselines=BASELINES)
    output = cluster.run(run.command("baselines"))
    assert "zero-shot" in output and "LoRA" in output
    assert any(name.endswith("adapter_model.safetensors") for name in run.files("baselines"))


def test_study(cluster):
    run = Run(cluster, members=["./bert", "linear"], baselines=BASELINES)
    objects.upload(cluster.project / "data.csv", locate(data := f"{run.out}-data.csv"))
    cluster.run(run.command("study", data))
    assert run.model().member_names == ["bert", "linear"]
    assert all(name in run.read("report.html") for name in ("bert", "llama", "zero-shot", "LoRA"))
