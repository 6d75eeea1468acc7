"""A user's folder with the sample in it, where tiny models stand in for those of `quick`."""

import os
import re
import shutil
import subprocess
from contextlib import contextmanager

import httpx2

from emoray.config.loading import load_config
from tests import tiny
from tests.commands import running, wait_until
from tests.manual.pages import ROOT

LABELS = {"anger", "fear", "joy", "love", "sadness", "surprise"}
_COMMIT = "0" * 40


class Project:
    def __init__(self, folder, programs):
        """`programs` is the folder of the `emoray` and the `python` to use."""
        self.folder = folder
        shutil.copytree(ROOT / "examples", folder / "examples")
        self._environment = os.environ | {
            "PATH": f"{programs}{os.pathsep}{os.environ['PATH']}",
            "HF_HUB_CACHE": str(_hub_cache(folder / "hub")),
        }
        for name in ("PYTHONPATH", "EMORAY_API_KEY"):
            self._environment.pop(name, None)

    def run(self, *words):
        """Give what a command prints."""
        done = subprocess.run(
            words, cwd=self.folder, env=self._environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    @contextmanager
    def serving(self, *words):
        """Give a client of what the command serves, on a free port."""
        log, words = self.folder / "serve.log", [*words, "--port", "0"]

        def address():
            return re.search(r"Ready at (http://\S+)/v1/classify", log.read_text())

        with running(words, log, cwd=self.folder, env=self._environment) as process:
            url = wait_until(address, process, log)[1]
            with httpx2.Client(base_url=url, timeout=60, trust_env=False) as client:
                yield client
            process.terminate()
            assert process.wait(60) == 0, log.read_text()


def _hub_cache(cache):
    """As if the models had been downloaded, so that commands run just as they are written."""
    for name in {m.model for m in load_config("quick", few_rows=True).members} - {"linear"}:
        model = cache / f"models--{name.replace('/', '--')}"
        tiny.save_encoder(model / "snapshots" / _COMMIT)
        (model / "refs").mkdir()
        (model / "refs" / "main").write_text(_COMMIT)
    return cache
