"""The tutorial's commands, taken from it and run in order."""

import csv
import json
import sysconfig
from itertools import cycle
from pathlib import Path

from huggingface_hub import constants

from tests.commands import invoke
from tests.manual.pages import commands
from tests.manual.project import LABELS, Project
from tests.scoring import read, save

PAGE = "docs/tutorial.md"


def test_it_leads_from_raw_texts_to_a_served_review_queue(tmp_path, monkeypatch, without_ray):
    project = Project(tmp_path, sysconfig.get_path("scripts"))
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.chdir(tmp_path)
    *steps, serve = commands(PAGE, "emoray")
    printed = {}
    for _, name, *arguments in steps:
        printed[name] = invoke(name, *arguments)
        if name == "suggest":
            with Path(arguments[-1]).open(encoding="utf-8-sig") as file:
                rows = zip(csv.DictReader(file), cycle(sorted(LABELS)))
                save(Path(arguments[-1]), [row | {"label": label} for row, label in rows])

    assert "630 out-of-fold texts" in " ".join(printed["train"].stdout.split())
    assert "noise" in printed["compare"].stdout and "trained on" not in printed["compare"].stderr
    assert Path("doubts.csv").read_text("utf-8-sig").startswith("file,line,")
    assert {row["review"] for row in read(Path("answers.csv"))} <= {"True", "False"}
    [[*_, body]] = commands(PAGE, "curl")
    with project.serving(*serve) as client:
        [prediction] = client.post("/v1/classify", json=json.loads(body)).json()["predictions"]
    assert prediction["labels"][0] in LABELS and prediction["review"] in (True, False)
