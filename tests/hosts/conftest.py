import socket
from pathlib import Path

import pytest

from tests import decoders, tiny
from tests.hosts.cluster import Cluster
from tests.hosts.machines import OWN_NAME, wait_until


@pytest.fixture(scope="session")
def launched():
    """One cluster for all tests, from `ray up` to `ray down`."""
    if socket.gethostname() != OWN_NAME:
        pytest.exit(
            "Run these by `make test-cluster`: `ray up` would stop any Ray on this machine."
        )
    cluster = Cluster(Path("/tmp/hosts"))
    cluster.set_up()
    tiny.write_csv(cluster.project / "data.csv")
    tiny.save_encoder(cluster.project / "bert")
    decoders.save_decoder(cluster.project / "llama")
    with pytest.MonkeyPatch.context() as patch:
        for name, value in (cluster.store.place | cluster.store.keys).items():
            patch.setenv(name, value)
        yield cluster
    cluster.take_down()
    wait_until(
        lambda: not any(machine.processes("raylet") for machine in cluster.machines),
        lambda: "Ray outlives `ray down`.",
    )


@pytest.fixture
def cluster(launched, monkeypatch):
    launched.wait_for_workers()
    monkeypatch.chdir(launched.project)
    return launched
