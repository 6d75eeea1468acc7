"""Scoring on Ray Data."""

import re
import shutil
from pathlib import Path

import numpy as np
import pytest

from emoray import UserError
from emoray.cluster.hardware import Hardware
from emoray.cluster.scoring import actor_size
from emoray.member_kinds import GIGABYTE
from emoray.model.batch import CHUNK_ROWS
from tests.commands import invoke
from tests.local_cluster import Cluster
from tests.scoring import numbered, read, save, scores_in, small_model

SCORE_JOB = Path(__file__).parents[2] / "ray_jobs" / "score.py"


@pytest.fixture(scope="module")
def model(base_model, tmp_path_factory):
    return small_model(tmp_path_factory.mktemp("run"), base_model, linear=False)


def check(model, rows, output):
    scored = read(output)
    assert [{"id": row["id"], "text": row["text"]} for row in scored] == rows
    assert all(bool(row["prediction"]) == bool(row["text"]) for row in scored)
    filled = [row for row in scored if row["text"]]
    expected = model.predict_proba([row["text"] for row in filled])
    np.testing.assert_allclose(scores_in(filled), expected, atol=1e-4)


def test_actors_take_gpus_where_there_are_any(model):
    small, with_gpus = Hardware(8, 0, GIGABYTE / 2), Hardware(8, 2, 64 * GIGABYTE)
    assert small.holds(actor_size(model, [small])) == 1
    assert not actor_size(model, [small, with_gpus], "cpu").gpus
    with pytest.raises(UserError, match="has a GPU"):
        actor_size(model, [small], "cuda")
    each = actor_size(model, [small, with_gpus])
    assert (small.holds(each), with_gpus.holds(each)) == (0, 2)
    with pytest.raises(UserError, match="Add a worker"):
        actor_size(model, [])


def test_rows_come_back_in_order(model, tmp_path, capfd):
    rows = numbered(3 * CHUNK_ROWS + 5)
    rows[0]["text"] = "happy " * 100_000  # So that the first chunk ends last.
    source, output = save(tmp_path / "in.jsonl", rows), tmp_path / "out.parquet"
    result = invoke(
        "predict", model.folder, "--input", source, "--output", output, "--address", "local"
    )
    check(model, rows, output)
    said = result.output + "".join(capfd.readouterr())
    assert re.fullmatch(r"((Took texts|Ray's log|.* rows).*\n)+", said), said
    assert not Path(re.search(r"Ray's log is (.*)\.", said)[1]).parent.exists()


@pytest.mark.slow
def test_the_job_on_a_cluster_with_a_gpu_node(model, tmp_path):
    rows = numbered(CHUNK_ROWS + 5)
    source, output = save(tmp_path / "in.csv", rows), tmp_path / "out.csv"
    options = "--input", source, "--output", output
    damaged = shutil.copytree(model.folder, tmp_path / "damaged")
    (damaged / "members" / "bert" / "tokenizer.json").write_text("{")
    with Cluster() as cluster:
        cluster.add_node(cpus=1, gpus=1)
        cluster.environment["RAY_ADDRESS"] = cluster.address
        refused = cluster.run(SCORE_JOB, damaged, *options)
        assert refused.returncode == 2 and "does not load" in refused.stderr, refused.stderr
        assert "Traceback" not in refused.stderr and not output.exists()

        done = cluster.run(SCORE_JOB, model.folder, *options)
        assert done.returncode == 0, done.stderr
        assert not list(cluster.folder.rglob("manifest.json")), "the node's copy was left"
    check(model, rows, output)
