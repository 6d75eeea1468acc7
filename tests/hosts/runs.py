"""What the tests ask of a run in the bucket, and the same run on one machine to compare it with."""

import json
import secrets

import yaml

import emoray
from emoray.storage import objects
from emoray.storage.location import locate
from tests import distilled, tiny
from tests.hosts.cluster import job
from tests.hosts.store import BUCKET

TEXTS = [text for text, _ in tiny.rows(50, seed=1)]
RECIPE = {
    "epochs": 3,
    "batch_size": 16,
    "learning_rate": 3e-3,
    "warmup": 0.1,
    "precision": "fp32",
    "keep_best": "last",
}


class Run:
    def __init__(self, cluster, **settings):
        name = secrets.token_hex(4)
        self.out, self._folder = f"s3://{BUCKET}/{name}", cluster.project
        self._settings, self._config = {"training": RECIPE} | settings, f"{name}.yaml"
        (cluster.project / self._config).write_text(yaml.safe_dump(self._settings))

    def command(self, script, data="data.csv"):
        return f"{job(script)} {data} --out {self.out} --config {self._config}"

    def read(self, name):
        return (objects.read(locate(f"{self.out}/{name}")) or b"").decode()

    def files(self, folder=""):
        return objects.listing(locate(f"{self.out}/{folder}"))

    def report(self):
        return json.loads(self.read("report.json"))

    def model(self):
        return emoray.load(self.out)

    def on_one_machine(self, out):
        """In this process, and so with one worker for each member, and no DeepSpeed."""
        members = [member | {"workers": 1} for member in self._settings["members"]]
        members = [m | {"lora": {"dropout": 0}} if "lora" in m else m for m in members]
        config = self._settings | {"members": members, "preset": "five-encoders"}
        with distilled.in_process():
            return emoray.train(self._folder / "data.csv", out, config=config, quiet=True)
