"""Nodes that come and go, and nodes with declared GPUs. Nothing trains on those."""

import json
import re
import time

import numpy as np
import pytest
import yaml

import emoray
from emoray.storage import objects
from emoray.storage.location import locate
from tests import tiny
from tests.commands import command, running, wait_until
from tests.local_cluster import BUCKET, Cluster, kill_family, s3_server, training_workers

pytestmark = pytest.mark.slow
RECIPE = {"epochs": 150, "patience": None, "keep_best": "loss", "dropout": 0.1, "cpus": 1}
AUTOSCALER = {
    "max_workers": 1,
    "head_node_type": "head",
    "available_node_types": {
        "head": {"resources": {"CPU": 0}},
        "worker": {"resources": {"CPU": 1}, "max_workers": 1},
    },
}


def test_a_run_waits_for_its_first_node_and_outlives_three_kills(
    base_model, without_ray, monkeypatch, tmp_path
):
    config, log, out = tmp_path / "config.yaml", tmp_path / "log", f"{BUCKET}/run"
    training = RECIPE | {"checkpoint_seconds": 0.5}
    settings = {"members": [base_model()], "training": training, "combiner": "mean"}
    config.write_text(yaml.safe_dump(settings | {"preset": "balanced", "student": False}))
    data, seen = tiny.write_csv(tmp_path / "data.csv"), set()

    def new_checkpoint():
        files = objects.listing(locate(f"{out}/.work/checkpoints"))
        lists = [name for name in files if name.endswith("snapshot.json")]
        latest = lists and objects.read(locate(f"{out}/.work/checkpoints/{lists[0]}"))
        time.sleep(0.3)
        return latest and latest not in seen and not seen.add(latest)

    def let_it_train(driver):
        time.sleep(2)
        new_checkpoint()
        wait_until(new_checkpoint, driver, log)

    with s3_server() as s3, Cluster(s3) as cluster:
        for name, value in (s3 | {"XDG_CACHE_HOME": str(tmp_path)}).items():
            monkeypatch.setenv(name, value)
        (cluster.folder / "head/ray_bootstrap_config.yaml").write_text(json.dumps(AUTOSCALER))
        train = command("train", data, "--out", out, "--config", config)
        train += ["--address", cluster.address]

        with running(train, log, env=cluster.environment) as driver:
            wait_until(lambda: objects.listing(locate(f"{out}/.work/checkpoints")), driver, log)
            node = cluster.add_node()
            wait_until(new_checkpoint, driver, log)
            training_workers(node)[0].kill()
            let_it_train(driver)
            kill_family(node)
            cluster.add_node()
            let_it_train(driver)
            driver.kill()
        with running(train, log, env=cluster.environment) as driver:
            assert driver.wait(600) == 0, log.read_text()
        assert "Resuming bert" in log.read_text()
        assert b"bert goes on from" in objects.read(locate(f"{out}/logs/ray.log"))
        disturbed = emoray.load(out)

    calm = emoray.train(data, tmp_path / "calm", config=config, quiet=True)
    texts = [text for text, _ in tiny.rows(50, seed=1)]
    np.testing.assert_array_equal(
        disturbed.member("bert").logits(texts), calm.member("bert").logits(texts)
    )


_RESERVE = """
import json, sys
from pathlib import Path
import ray
from emoray.cluster.hardware import cluster_nodes
from emoray.cluster.placement import place
from emoray.cluster.session import ray_session
from emoray.runs.jobs import plan_jobs
from emoray.pipelines.request import check_request

address, data, config = sys.argv[1:]
request = check_request(data, "out", {"config": config})
with ray_session(address, Path("ray.log")):
    groups = {
        p.job.name: ray.util.placement_group([{"CPU": p.each.cpus, "GPU": p.each.gpus}] * p.workers)
        for p in place(plan_jobs(request.dataset, request.config), cluster_nodes())
    }
    assert all(group.wait(60) for group in groups.values())
    tables = {name: ray.util.placement_group_table(group) for name, group in groups.items()}
    nodes = {name: list(table["bundles_to_node_id"].values()) for name, table in tables.items()}
print(json.dumps(nodes))
"""


def test_ray_grants_the_whole_plan_at_once_on_nodes_with_gpus(base_model, tmp_path):
    large = tmp_path / "large"
    large.mkdir()
    (large / "model.safetensors").touch()
    sizes = {"hidden_size": 2560, "num_hidden_layers": 32, "vocab_size": 51_200}
    (large / "config.json").write_text(json.dumps(sizes | {"model_type": "llama"}))
    config, data = tmp_path / "config.yaml", tiny.write_csv(tmp_path / "data.csv")
    config.write_text(yaml.safe_dump({"members": [f"lora:{large}", *[base_model()] * 4]}))

    with Cluster() as cluster:
        for gpus in (2, 1):
            cluster.add_node(8, gpus, f"--memory={2**36}", '--resources={"accelerator_type:L4": 1}')
        options = "--out", "out", "--config", config, "--address", cluster.address, "--dry-run"
        dry = cluster.run("-m", "emoray", "train", data, *options, cwd=tmp_path)
        reserved = cluster.run("-c", _RESERVE, cluster.address, data, config, cwd=tmp_path)

    assert dry.returncode == 0, dry.stderr
    assert re.search(r"large +lora +\S+ +2 +1 +1 +[\d.]+ GiB +[\d.]+ GiB", dry.stdout), dry.stdout
    assert len(re.findall(r"encoder +\S+ +1 +1 +0.25 ", dry.stdout)) == 4, dry.stdout
    assert not (tmp_path / "out").exists()
    assert reserved.returncode == 0, reserved.stderr
    nodes = json.loads(reserved.stdout)
    assert len(nodes["large"]) == 2 and len({n for own in nodes.values() for n in own}) == 2
