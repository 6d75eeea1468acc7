"""Faults in mid-run. Each waits for a new checkpoint, so none can come after the end."""

import json
import time

import numpy as np
import pytest

from tests.hosts.machines import wait_until
from tests.hosts.runs import RECIPE, TEXTS, Run

pytestmark = pytest.mark.hosts
# With a checkpoint after each step, a run lasts long enough on any machine.
SLOWLY = RECIPE | {"checkpoint_seconds": 0}


class Training:
    def __init__(self, cluster, **member):
        self.run = Run(cluster, members=[{"model": "./bert", **member}], training=SLOWLY)
        self._cluster, self._job = cluster, cluster.start(self.run.command("train"))

    def goes_on(self):
        before = self._latest_checkpoint()

        def has_new_checkpoint():
            assert self._job.poll() is None, self._cluster.output()
            return self._latest_checkpoint() > before

        wait_until(has_new_checkpoint, self._cluster.output, seconds=400)

    def hosts(self):
        return [each for each in self._cluster.workers if each.processes("ray::RayTrainWorker")]

    def logits(self):
        assert self._job.wait(600) == 0, self._cluster.output()
        return self.run.model().member("bert").logits(TEXTS)

    def _latest_checkpoint(self):
        files = self.run.files(".work/checkpoints")
        lists = [name for name in files if name.endswith("snapshot.json")]
        content = lists and self.run.read(f".work/checkpoints/{lists[0]}")
        kept = json.loads(content)["checkpoint_results"] if content else []
        return max((each["checkpoint_dir_name"] for each in kept), default="")


def test_a_member_outlives_a_restart_of_the_store_and_the_loss_of_its_host(cluster, tmp_path):
    training = Training(cluster, dropout=0.1)
    training.goes_on()
    cluster.store.stop()
    time.sleep(20)
    cluster.store.start()
    training.goes_on()

    (host,) = training.hosts()
    host.switch_off()
    wait_until(lambda: host.address not in cluster.living())
    cluster.restart(host)
    training.goes_on()

    calm = training.run.on_one_machine(tmp_path / "run")
    np.testing.assert_array_equal(training.logits(), calm.member("bert").logits(TEXTS))
    assert "bert goes on from" in training.run.read("logs/ray.log")


def test_two_ranks_outlive_a_cut_of_the_link_between_them(cluster, tmp_path):
    training = Training(cluster, workers=2, dropout=0)
    training.goes_on()
    _, host = training.hosts()
    # Nothing ends on that host, so its rank is still there when the link comes back.
    host.unplug()
    wait_until(lambda: host.address not in cluster.living())
    host.plug_in()
    cluster.wait_for_workers()
    training.goes_on()

    calm = training.run.on_one_machine(tmp_path / "run")
    np.testing.assert_allclose(training.logits(), calm.member("bert").logits(TEXTS), atol=2e-3)
    assert "bert goes on from" in training.run.read("logs/ray.log")
