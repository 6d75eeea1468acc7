from unittest import mock

import pytest
import ray
import torch
from ray._private.accelerators import get_accelerator_manager_for_resource

from emoray.cluster.session import ray_session


def test_a_private_ray_offers_no_gpu_that_torch_cannot_use(tmp_path, monkeypatch):
    gpus = get_accelerator_manager_for_resource("GPU")
    monkeypatch.setattr(gpus, "get_current_node_num_accelerators", lambda: 1)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with ray_session("local", tmp_path / "ray.log", num_cpus=1):
        assert "GPU" not in ray.cluster_resources()

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    stop = mock.patch.object(ray, "init", side_effect=InterruptedError)
    with stop as init, pytest.raises(InterruptedError), ray_session("local", tmp_path / "ray.log"):
        pass
    assert init.call_args.kwargs["num_gpus"] is None
