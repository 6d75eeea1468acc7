"""One member on two hosts."""

import json
import re
import shutil

import numpy as np
import pytest

from tests.hosts.runs import RECIPE, TEXTS, Run

pytestmark = pytest.mark.hosts
# Each rank draws its own dropout.
SPREAD = {"workers": 2, "dropout": 0}


def lora(stage):
    settings = {"model": "lora:./llama", "name": f"zero-{stage}", "learning_rate": 0.01}
    return SPREAD | settings | {"lora": {"zero_stage": stage, "dropout": 0}}


def test_ddp_and_both_stages_of_zero_give_the_scores_of_one_host(cluster, tmp_path):
    members = [SPREAD | {"model": "./bert"}, lora(2), lora(3)]
    run = Run(cluster, members=members, training=RECIPE | {"checkpoint_seconds": 2})
    cluster.run(run.command("train"))

    ranks = re.findall(r"ip=([\d.]+), pid=\d+\) world_rank=(\d)", run.read("logs/ray.log"))
    assert len(ranks) == 6 and all(ranks[at][0] != ranks[at + 1][0] for at in (0, 2, 4)), ranks
    for stage in 2, 3:
        facts = json.loads(run.read(f"model/members/zero-{stage}/training.json"))
        assert (facts["engine"], facts["zero_stage"], facts["workers"]) == ("deepspeed", stage, 2)
    # The adapters name their base by its path on the head.
    shutil.copytree("llama", json.loads(run.read("model/members/zero-2/base.json"))["source"])
    spread, alone = run.model(), run.on_one_machine(tmp_path / "run")
    for name in "bert", "zero-2", "zero-3":
        expected = alone.member(name).logits(TEXTS)
        assert expected.std(axis=0).max() > 0.1, "it has learnt nothing"
        np.testing.assert_allclose(spread.member(name).logits(TEXTS), expected, atol=2e-3)
