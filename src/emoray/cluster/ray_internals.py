"""Every use of the private parts of Ray's core and of Serve. Train's and Tune's are next door.

None has a public counterpart. `tests/cluster/test_internals.py` fails if Ray changes one.
"""

import os
import site
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

import ray
from ray._private import accelerators, ray_constants, services, utils, worker
from ray._private.authentication import authentication_utils


@contextmanager
def replaced(owner: object, name: str, value: object) -> Iterator[None]:
    before = getattr(owner, name)
    setattr(owner, name, value)
    try:
        yield
    finally:
        setattr(owner, name, before)


@contextmanager
def environment(values: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in values}
    os.environ.update(values)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value


def start_without_probe(folder: str, **options: Any) -> None:
    """Start a Ray with its files in `folder`, which asks no cloud who it is."""
    start_api_server = services.start_api_server

    def start_without_cloud_probe(*args: Any, **kwargs: Any) -> Any:
        # This process asks the cloud metadata addresses who it is, even with usage statistics
        # off, unless its home holds a cluster config.
        (Path(folder) / "ray_bootstrap_config.yaml").write_text("{}")
        with environment({"HOME": folder, "PYTHONUSERBASE": site.getuserbase()}):
            return start_api_server(*args, **kwargs)

    with replaced(services, "start_api_server", start_without_cloud_probe):
        ray.init("local", include_dashboard=False, _temp_dir=folder, **options)


def using_loopback() -> AbstractContextManager[None]:
    """Ray reads the variable for this as it is imported, which for this process is too early."""
    return replaced(ray_constants, "ENABLE_RAY_CLUSTER", False)


def ignoring_uv() -> AbstractContextManager[None]:
    """Under `uv run`, Ray would upload the current folder and start each worker through uv."""
    return replaced(ray_constants, "RAY_ENABLE_UV_RUN_RUNTIME_ENV", False)


def sending_worker_output_to(write: Callable[..., None]) -> AbstractContextManager[None]:
    return replaced(worker, "print_worker_logs", write)


def detected_cpus() -> int:
    """Within a container's limit."""
    return int(utils.get_num_cpus(override_docker_cpu_warning=True))


def detected_gpus() -> int:
    """Ray also counts Apple's GPUs, and those that this torch or its driver cannot use."""
    gpus = accelerators.get_accelerator_manager_for_resource("GPU")
    if not (count := gpus and gpus.get_current_node_num_accelerators()):
        return 0
    visible = gpus.get_current_process_visible_accelerator_ids()
    return int(count if visible is None else min(count, len(visible)))


def ray_is_private() -> bool:
    """Whether this process started the Ray that it uses."""
    return bool(worker.global_worker.node.head)


def in_worker() -> bool:
    return bool(worker.global_worker.mode == worker.WORKER_MODE)


def has_dashboard() -> bool:
    return bool(worker.get_dashboard_url())


def is_token_auth_enabled() -> bool:
    return bool(authentication_utils.is_token_auth_enabled())


def abort_train_run(controller: Any) -> None:
    """It stands here, so that the `ProgressActor` need not import Ray Train."""
    controller.abort.remote()


def replicas_of(handle: Any) -> set[object]:
    """Those of a Serve deployment that its handle would now send a call to."""
    router = handle._router and handle._router._asyncio_router.request_router
    return set(router.curr_replicas if router else ())


def serve_http_options() -> Any:
    from ray.serve.context import _get_global_client

    return _get_global_client().http_config
