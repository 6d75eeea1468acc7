"""Ray's private parts that the two adapters use. If one of these fails, Ray changed it."""

import inspect
import re
from pathlib import Path
from pkgutil import resolve_name

import pytest

import emoray

ADAPTERS = {"ray_internals.py", "train_internals.py"}
TRAIN = "ray.train.v2._internal"
CALLBACK = f"{TRAIN}.execution.callback:ControllerCallback"
GROUP = f"{TRAIN}.execution.worker_group.worker_group:WorkerGroup"

CALLED = {
    "ray._private.accelerators:get_accelerator_manager_for_resource": ["resource_name"],
    "ray._private.accelerators:AcceleratorManager.get_current_node_num_accelerators": [],
    "ray._private.accelerators:AcceleratorManager.get_current_process_visible_accelerator_ids": [],
    "ray._private.utils:get_num_cpus": ["override_docker_cpu_warning"],
    "ray._private.authentication.authentication_utils:is_token_auth_enabled": [],
    "ray._private.worker:get_dashboard_url": [],
    "ray._private.worker:print_worker_logs": ["data"],
    "ray.serve.context:_get_global_client": [],
    "ray.train.torch.config:_TorchBackend.on_start": ["self", "worker_group", "backend_config"],
    "ray.train.torch.config:_set_torch_distributed_env_vars": [],
    "ray.train.torch.config:_setup_torch_process_group": [
        *("backend", "world_rank", "world_size", "init_method", "timeout_s")
    ],
    "ray.tune.trainable.function_trainable:wrap_function": ["train_func", "name"],
    f"{CALLBACK}.after_controller_start": ["self", "train_run_context"],
    f"{CALLBACK}.after_controller_state_update": ["self", "previous_state", "current_state"],
    f"{GROUP}.execute": ["self", "fn"],
    f"{GROUP}.execute_single": ["self", "rank", "fn"],
    f"{GROUP}.execute_single_async": ["self", "rank", "fn"],
    f"{GROUP}.get_resources_per_worker": ["self"],
    f"{TRAIN}.execution.controller.controller:TrainController.abort": ["self"],
}

# Replacing a name that Ray no longer reads would raise no error, and do nothing.
STILL_USED = [
    ("ray._private.worker:init", '"_temp_dir"'),
    ("ray._private.worker:Worker", "self.mode ="),
    ("ray._private.worker:Worker", "self.node ="),
    ("ray._private.node:Node", "self.head ="),
    ("ray._private.worker", "ray_constants.RAY_ENABLE_UV_RUN_RUNTIME_ENV"),
    ("ray._private.worker:print_to_stdstream", "print_worker_logs("),
    ("ray._private.services", "ray_constants.ENABLE_RAY_CLUSTER"),
    ("ray._private.node:Node.start_api_server", "services.start_api_server("),
    ("ray.dashboard.modules.usage_stats.usage_stats_head", "~/ray_bootstrap_config.yaml"),
    ("ray.serve._private.client:ServeControllerClient", "def http_config"),
    ("ray.serve.handle", "self._router ="),
    ("ray.serve._private.router:SingletonThreadRouter", "self._asyncio_router ="),
    ("ray.serve._private.router:CurrentLoopRouter", "self._asyncio_router ="),
    ("ray.serve._private.router:AsyncioRouter", "def request_router"),
    ("ray.serve._private.request_router.request_router", "def curr_replicas"),
    ("ray.train.torch:TorchTrainer._create_default_callbacks", "PlacementGroupCleanerCallback"),
    ("ray.train.torch:TorchTrainer._create_default_callbacks", "run_config.callbacks"),
    (f"{TRAIN}.execution.storage", "CHECKPOINT_MANAGER_SNAPSHOT_FILENAME"),
    (f"{TRAIN}.execution.checkpoint.checkpoint_manager", "checkpoint_results:"),
    (f"{TRAIN}.execution.checkpoint.checkpoint_manager", "checkpoint_dir_name:"),
    (f"{TRAIN}.execution.controller.state", "class RunningState"),
    (f"{TRAIN}.execution.controller.state", "self.training_failed_error"),
    (GROUP, "WorkerGroupStartupFailedError"),
    ("ray.train.v2.api.exceptions", "controller_failure"),
    ("ray.tune.execution.class_cache:_ActorClassCache.get", "DEFAULT_ENV_VARS"),
    ("ray.tune.execution.class_cache:_ActorClassCache.get", "ENV_VARS_TO_PROPAGATE"),
]


@pytest.mark.parametrize(("name", "expected"), CALLED.items())
def test_it_still_takes_the_arguments_that_we_pass(name, expected):
    parameters = list(inspect.signature(resolve_name(name)).parameters)
    assert parameters[: len(expected)] == expected, f"Ray changed {name}. Mend its adapter."


@pytest.mark.parametrize(("name", "code"), STILL_USED)
def test_ray_still_uses_what_we_replace_or_read(name, code):
    found = code in inspect.getsource(resolve_name(name))
    assert found, f"{name} no longer has `{code}`. Mend its adapter."


def test_no_other_file_uses_rays_private_parts():
    private = r"\b(ray|_?handle)[\w.]*(\._[a-z]| import _|\.(v2|execution|trainable)\b)"
    sources = {file: file.read_text("utf-8") for file in Path(emoray.__path__[0]).rglob("*.py")}
    assert {file.name for file, code in sources.items() if re.search(private, code)} == ADAPTERS
    assert not [file for file, code in sources.items() if "unittest" in code]
