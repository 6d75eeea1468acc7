"""Kill a worker, a node or the driver at a random moment of each run, and compare the results.

    python benchmarks/faults.py --kills 10

It starts a head, a worker node and an S3 server on loopback, and trains one tiny member with
dropout. A finish is correct if its scores and its logits equal those of an undisturbed run.
A worker or node is killed while the worker exists, and the driver at any moment of the command.
"""

import argparse
import json
import os
import random
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil
import yaml

sys.path.append(str(Path(__file__).parents[1]))
from emoray.storage import objects
from emoray.storage.location import locate
from tests import tiny
from tests.commands import command, running, wait_until
from tests.local_cluster import BUCKET, Cluster, kill_family, s3_server, training_workers

VICTIMS = "worker", "node", "driver"
RECIPE = {
    "epochs": 100,
    "patience": None,
    "keep_best": "loss",
    "dropout": 0.1,
    "cpus": 1,
    "checkpoint_seconds": 1,
}


class Bench:
    def __init__(self, cluster: Cluster, folder: Path) -> None:
        self.cluster, self.node, self.log = cluster, cluster.add_node(), folder / "log"
        members = [tiny.save_encoder(folder / "tiny")]
        config = {"members": members, "training": RECIPE, "combiner": "mean", "student": False}
        (folder / "config.yaml").write_text(yaml.safe_dump(config))
        data = tiny.write_csv(folder / "data.csv")
        options = (
            "--preset=balanced",
            f"--config={folder}/config.yaml",
            f"--address={cluster.address}",
        )
        self.train = command("train", data, *options)

    def start(self, out: str):
        return running([*self.train, "--out", out], self.log, env=self.cluster.environment)

    def wait_for_worker(self, driver: psutil.Popen) -> None:
        wait_until(lambda: training_workers(self.node), driver, self.log)

    def undisturbed(self, out: str) -> tuple[float, float]:
        """Seconds of the whole command, and of its worker."""
        with self.start(out) as driver:
            started = time.monotonic()
            self.wait_for_worker(driver)
            born = time.monotonic()
            psutil.wait_procs(training_workers(self.node))
            worked = time.monotonic() - born
            assert driver.wait() == 0, self.log.read_text()
        return time.monotonic() - started, worked

    def disturbed(self, out: str, victim: str, delay: float) -> int | None:
        """The command's exit status, or None if the victim had ended by then."""
        with self.start(out) as driver:
            if victim != "driver":
                self.wait_for_worker(driver)
            time.sleep(delay)
            workers = training_workers(self.node)
            if driver.poll() is not None or (victim != "driver" and not workers):
                return None
            if victim == "node":
                kill_family(self.node)
                self.node = self.cluster.add_node()
            else:
                with suppress(psutil.NoSuchProcess):
                    (driver if victim == "driver" else workers[0]).kill()
            if victim != "driver":
                return driver.wait(600)
        with self.start(out) as driver:
            return driver.wait(600)


def outcome(out: str) -> tuple[dict, list[bytes | None]]:
    run = locate(out)
    logits = [name for name in objects.listing(run) if name.endswith("logits.safetensors")]
    scores = json.loads(objects.read(run.child("report.json")))["chosen"]["scores"]
    weights = "model/members/tiny/model.safetensors"
    return scores, [objects.read(run.child(name)) for name in (*logits, weights)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=10)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    chance, correct = random.Random(options.seed), 0
    with tempfile.TemporaryDirectory() as folder, s3_server() as s3, Cluster(s3) as cluster:
        os.environ.update(s3)
        bench = Bench(cluster, Path(folder))
        whole, worked = bench.undisturbed(f"{BUCKET}/calm")
        expected = outcome(f"{BUCKET}/calm")
        print(f"Undisturbed: {whole:.0f} s, {worked:.0f} s of them with a worker")
        print(f"{'victim':8}{'after':>8}{'took':>8}  {'went on from':14}result", flush=True)
        for kill in range(options.kills):
            victim, status = VICTIMS[kill % len(VICTIMS)], None
            while status is None:
                out, started = f"{BUCKET}/{chance.getrandbits(32):x}", time.monotonic()
                delay = chance.uniform(0, whole if victim == "driver" else worked)
                status = bench.disturbed(out, victim, delay)
            took, same = time.monotonic() - started, status == 0 and outcome(out) == expected
            correct += same
            resumed = b"goes on from" in (objects.read(locate(f"{out}/logs/ray.log")) or b"")
            origin = "checkpoint" if resumed else "start"
            origin = "result" if "reused" in bench.log.read_text() else origin
            verdict = "same" if same else f"WRONG\n{bench.log.read_text()}"
            print(f"{victim:8}{delay:6.1f} s{took:6.0f} s  {origin:14}{verdict}", flush=True)
    print(f"{correct} of {options.kills} finished correctly")
    sys.exit(correct != options.kills)


if __name__ == "__main__":
    main()
