"""Runs and models that are already stored are found by these values."""

from dataclasses import replace

import numpy as np

from emoray.config.schema import MemberConfig
from emoray.config.tuning import TuningSettings
from emoray.data.dataset import Dataset, Split
from emoray.networks import base_model as pretrained
from emoray.pipelines.student import soft_targets as lessons
from emoray.pipelines.tuning.search import Search
from emoray.runs.jobs import member_job
from emoray.tasks import SINGLE_LABEL

SPLIT = Split(["é a", "b"], np.eye(2, dtype=bool))
DATASET = Dataset(SINGLE_LABEL, ["x", "ü"], SPLIT, SPLIT, SPLIT)


def test_fingerprints_keep_their_values(tmp_path):
    for name in "ab":
        (tmp_path / name).write_bytes(f"{name}\n".encode())
    assert SPLIT.fingerprint() == "0fe18fbd56d69fb7"
    assert DATASET.fingerprint() == "eb9b3625b3225457"
    assert pretrained.fingerprint(tmp_path) == "7e0729cfbc311e63"
    assert lessons.fingerprint(["é"], {"b": 1, "a": 2}) == "0896e2aa1dc1"


def test_keys_and_seeds_keep_their_values():
    job = member_job(DATASET, MemberConfig(name="linear", model="linear", kind="linear"), seed=0)
    assert (job.key, job.seed) == ("linear-eebd4054c3f6", 158087936)
    assert replace(job, soft_targets=np.eye(2)).key == "linear-48b33979ef53"
    assert Search(job, TuningSettings(), "macro-f1", []).stored.key == "linear-000958f4291b"
