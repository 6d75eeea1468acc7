import os
from pathlib import Path

import pytest
from hypothesis import settings

# Tests download nothing.
os.environ["HF_HUB_OFFLINE"] = "1"
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ.pop("RAY_ADDRESS", None)
# Tiny models run fastest on one thread.
os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
# pytest's filters do not reach Ray's workers. This variable does, but takes only exact names.
_SOURCE = Path(__file__).parents[1] / "src"
os.environ["PYTHONWARNINGS"] = ",".join(
    f"error::{category}:{'.'.join(file.relative_to(_SOURCE).with_suffix('').parts)}"
    for package in ("cluster", "members", "model", "serving", "training")
    for file in (_SOURCE / "emoray" / package).rglob("[!_]*.py")
    for category in ("DeprecationWarning", "FutureWarning")
)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def base_model(tmp_path_factory):
    """Gives the folder of a tiny random model of a family."""
    from tests import tiny

    root = tmp_path_factory.mktemp("bases")

    def of(family="bert"):
        folder = root / family
        return str(folder) if folder.exists() else tiny.save_encoder(folder, family)

    return of


@pytest.fixture(scope="module")
def private_ray(tmp_path_factory):
    """One Ray for a module's tests, which runs started in this process then use."""
    import ray.train.torch  # noqa: F401

    from emoray.cluster.session import ray_session

    with ray_session(None, tmp_path_factory.mktemp("ray") / "ray.log", num_cpus=2):
        yield


@pytest.fixture
def without_ray(monkeypatch):
    """Runs jobs in this process, for tests of all that is around training. Gives their names."""
    from emoray.cluster import launcher
    from tests.in_process import InProcess

    runner = InProcess()
    monkeypatch.setattr(launcher.Launcher, "_run", runner)
    return runner.names
