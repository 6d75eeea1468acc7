"""Run folders that release 0.3.0 wrote. They must work for ever: never edit one."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import emoray
from emoray.data.conventions import Conventions
from emoray.runs.stored_dataset import read_dataset
from tests.commands import command, invoke

RELEASED = Path(__file__).parent / "released" / "format-1"
EXPECTED = json.loads((RELEASED / "expected.json").read_bytes())
AS_IT_WAS = "train", "data.csv", "--config", "config.yaml", "--out"
# That release had another default preset, and divided rows otherwise.
TRAIN = "train", "splits", "--preset", "balanced", "--config", "config.yaml", "--out"


@pytest.fixture(autouse=True)
def in_a_copy(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(RELEASED, tmp_path / "copy"))
    stored = next(Path("finished/stored").glob("*/dataset.json")).parent
    dataset = read_dataset(stored, Conventions())
    Path("splits").mkdir()
    for name, split in dataset.splits.items():
        labels = np.array(dataset.labels)[split.targets.argmax(axis=1)]
        pd.DataFrame({"text": split.texts, "label": labels}).to_csv(
            f"splits/{name}.csv", index=False
        )


def scores(out):
    return emoray.load(out).predict_proba(EXPECTED["texts"], full=True)


def weights(folder):
    return {file.parent.name: file.read_bytes() for file in Path(folder).glob("*/*.safetensors")}


def test_a_finished_run_repeats_and_recombines_with_no_training():
    members, card = weights("finished/model/members"), Path("finished/model/README.md").read_text()
    np.testing.assert_allclose(scores("finished"), EXPECTED["scores"], atol=1e-3)
    combiner = json.loads(Path("finished/report.json").read_bytes())["chosen"]["combiner"]

    said = invoke(*TRAIN, "finished").stderr
    assert "bert: reused" in said and "linear: reused" in said
    assert emoray.load("finished").predict(EXPECTED["texts"]) == ["joy", "anger", "sadness"]

    invoke("combine", "finished", "--combiner", "stacking")
    assert not np.allclose(scores("finished"), EXPECTED["scores"], atol=1e-3)
    invoke("combine", "finished", "--combiner", combiner)
    np.testing.assert_allclose(scores("finished"), EXPECTED["scores"], atol=1e-3)
    assert weights("finished/model/members") == members
    assert len(list(Path("finished/stored").iterdir())) == 4, "two jobs, the data and one model"
    assert Path("finished/model/README.kept-1.md").read_text() == card


def test_a_new_cascade_leaves_the_ensemble_as_that_release_chose_it():
    invoke("combine", "finished", "--max-loss", 0.5)
    np.testing.assert_allclose(scores("finished"), EXPECTED["scores"], atol=1e-3)


def test_its_own_command_now_asks_before_it_replaces_the_model():
    with pytest.raises(emoray.UserError, match="--overwrite"):
        invoke(*AS_IT_WAS, "finished")
    np.testing.assert_allclose(scores("finished"), EXPECTED["scores"], atol=1e-3)


def test_an_interrupted_run_goes_on_from_its_checkpoint():
    (linear,) = weights("interrupted/.work/finished").values()
    ran = subprocess.run(
        command(*TRAIN, "interrupted"), capture_output=True, text=True, timeout=600
    )
    assert ran.returncode == 0, ran.stderr
    assert "Resuming bert." in ran.stderr and "linear: reused" in ran.stderr
    assert re.search(
        "bert goes on from .*checkpoint_", Path("interrupted/logs/ray.log").read_text()
    )
    assert int(re.search(r"bert: training, step (\d+)", ran.stderr)[1]) > 10
    assert weights("interrupted/model/members")["linear"] == linear
    assert emoray.load("interrupted").predict(EXPECTED["texts"]) == ["joy", "anger", "sadness"]
    assert not Path("interrupted/.work").exists()
