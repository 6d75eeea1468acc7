"""A lone short job, which starts no Ray."""

import torch

import emoray
from emoray.cluster import session
from emoray.cluster.in_process import needs_no_ray
from tests import tiny


def test_it_trains_with_no_ray_and_leaves_torch_as_it_was(base_model, tmp_path, monkeypatch):
    monkeypatch.delattr(session, "ray_session")
    data, base = tiny.write_csv(tmp_path / "data.csv"), base_model()
    state = torch.get_rng_state()
    with torch.no_grad():
        model = emoray.train(data, tmp_path / "run", members=base, epochs=8, quiet=True)
    assert torch.equal(torch.get_rng_state(), state)
    assert model.predict(["i am so furious today"]) == ["anger"]
    assert list(tmp_path.glob("run/logs/tensorboard/bert/events.*"))


def test_ray_runs_several_jobs_and_any_that_was_given_a_place(base_model, monkeypatch):
    job = tiny.job(base_model())
    assert needs_no_ray([job], None)
    assert not needs_no_ray([job, tiny.job("linear")], None)
    assert not needs_no_ray([job], "local")
    assert not needs_no_ray([tiny.job(base_model(), gpus=0)], None)
    monkeypatch.setenv("RAY_ADDRESS", "auto")
    assert not needs_no_ray([job], None)
