"""A connection to Ray: to a cluster, or to a private one that starts and stops by itself."""

import os
import secrets
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import psutil
import ray

from emoray.cluster import ray_internals
from emoray.cluster.credentials import lend_credentials
from emoray.cluster.hardware import Hardware, cluster_nodes
from emoray.cluster.ray_log import ray_output_to
from emoray.cluster.scratch import remove_scratch_folders
from emoray.errors import UserError
from emoray.system import check_system

_PRIVATE_ENVIRONMENT = {
    "RAY_USAGE_STATS_ENABLED": "0",
    # This switch makes every part of Ray listen on loopback, on Linux too.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_AUTH_MODE": "token",
    "GLOO_SOCKET_IFNAME": "lo" if Path("/sys/class/net/lo").exists() else "lo0",
    "NCCL_SOCKET_IFNAME": "lo",
}


@contextmanager
def ray_session(
    address: str | None, log_file: Path, environment: Mapping[str, str] | None = None, **local: Any
) -> Iterator[None]:
    """Use the Ray that this process already has, else the one at `address`, else a private one.

    `environment` is set for this process and a private Ray's, and `local` goes to its `ray.init`.
    Import Ray's libraries first: each points its logger at the terminal as it is imported.
    """
    with ExitStack() as stack:
        stack.enter_context(ray_internals.environment(environment or {}))
        stack.enter_context(ray_internals.ignoring_uv())
        stack.enter_context(ray_output_to(log_file))
        if not ray.is_initialized():
            cluster = _cluster_address(address)
            stack.enter_context(_cluster(cluster) if cluster else _private_ray(local))
        stack.enter_context(lend_credentials())
        yield


def nodes_at(address: str | None) -> list[Hardware]:
    """Connect just to ask."""
    with tempfile.TemporaryDirectory() as logs, ray_session(address, Path(logs, "ray.log")):
        return cluster_nodes()


def private_hardware(address: str | None) -> Hardware | None:
    """What a private Ray would have, without starting it. None if the run will use another."""
    if ray.is_initialized() or _cluster_address(address):
        return None
    gpus = 0 if _has_unusable_gpu() else ray_internals.detected_gpus()
    return Hardware(ray_internals.detected_cpus(), gpus, psutil.virtual_memory().total)


def _cluster_address(address: str | None) -> str | None:
    address = address or os.environ.get("RAY_ADDRESS")
    return None if address == "local" else address or None


@contextmanager
def _temporary_folder() -> Iterator[None]:
    """One folder for all that Ray, torch and a private Ray's workers would leave in TMPDIR."""
    with (
        tempfile.TemporaryDirectory(prefix="emoray-", ignore_cleanup_errors=True) as folder,
        ray_internals.environment(
            dict.fromkeys(["TMPDIR", "RAY_TMPDIR", "TORCHINDUCTOR_CACHE_DIR"], folder)
        ),
    ):
        yield


@contextmanager
def _cluster(address: str) -> Iterator[None]:
    if "://" in address:
        raise UserError(
            f"emoray cannot drive Ray through {address} (from --address or RAY_ADDRESS). On a node "
            "of the cluster, give `auto` or HOST:6379. From elsewhere, use `ray job submit`."
        )
    try:
        ray.init(address)
    except (ConnectionError, ValueError, ray.exceptions.AuthenticationError) as error:
        raise UserError(f"Cannot connect to Ray at {address}: {error}") from None
    with ExitStack() as stack:
        stack.callback(ray.shutdown)
        stack.callback(remove_scratch_folders)
        # Only now, because Ray looks in TMPDIR for the cluster that `auto` means.
        stack.enter_context(_temporary_folder())
        yield


@contextmanager
def _private_ray(options: dict[str, Any]) -> Iterator[None]:
    check_system()
    with (
        # Socket paths are limited to about 100 bytes, which a long TMPDIR would use up.
        tempfile.TemporaryDirectory(
            prefix="emoray", dir="/tmp", ignore_cleanup_errors=True
        ) as scratch,
        _temporary_folder(),
        ray_internals.environment({**_PRIVATE_ENVIRONMENT, "RAY_AUTH_TOKEN": _token()}),
        ray_internals.using_loopback(),
    ):
        try:
            gpus = 0 if _has_unusable_gpu() else None
            ray_internals.start_without_probe(scratch, num_gpus=gpus, **options)
            yield
        finally:
            ray.shutdown()
            _end_stragglers(scratch)


def _end_stragglers(folder: str) -> None:
    """A worker that was only just starting outlives Ray, and would make its folders again."""
    option = f"--temp-dir={folder}"
    ours = [p for p in psutil.process_iter(["cmdline"]) if option in (p.info["cmdline"] or ())]
    for process in ours:
        with suppress(psutil.NoSuchProcess):
            process.kill()


def _has_unusable_gpu() -> bool:
    if not ray_internals.detected_gpus():
        return False
    import torch

    return not torch.cuda.is_available()


@cache
def _token() -> str:
    """One for the life of the process, because Ray reads it only once."""
    return os.environ.get("RAY_AUTH_TOKEN") or secrets.token_hex(32)
