"""The Serve application: an ingress, and a deployment for each member that it does not run."""

import os
from typing import Any

import ray
from ray import serve

from emoray.config.checking import checked
from emoray.member_kinds import member_kind
from emoray.model.model import Model, load
from emoray.networks import OPENMP_ENVIRONMENT
from emoray.serving.deployments.ingress import Ingress, IngressPlan
from emoray.serving.deployments.local_member import MemberReplica, fits_anywhere
from emoray.serving.deployments.resources import ingress_scaling, member_scaling, share_of
from emoray.serving.deployments.snapshot import Snapshot
from emoray.serving.exposure import check_exposure
from emoray.serving.listener import Listener
from emoray.serving.settings import Settings

# More than ever arrive: the ingress does its own queueing and refusing.
_MOST_ONGOING = 100_000
_THREADS = "OMP_NUM_THREADS"
_REPLICA_ENVIRONMENT = {
    **OPENMP_ENVIRONMENT,
    # Every small batch reads all of the weights, which is faster from huge pages.
    "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1",
    # Waking its threads costs more than a small batch's tokens do.
    "TOKENIZERS_PARALLELISM": "false",
    "RAY_SERVE_METRICS_EXPORT_INTERVAL_MS": "2000",
}
_COMMON_OPTIONS = {
    "logging_config": {"enable_access_log": False},
    "graceful_shutdown_wait_loop_s": 0.5,
    "health_check_period_s": 2,
    "health_check_timeout_s": 10,
    "max_ongoing_requests": _MOST_ONGOING,
    # Start every new replica before an old one stops.
    "max_surge_percent": 100,
    "rolling_update_percentage": 1.0,
    "max_constructor_retry_count": 3,
}


def build(args: dict[str, Any]) -> Any:
    """The builder that Serve configs name. If it refuses, the running model goes on serving."""
    settings = checked(Settings, args)
    check_exposure(settings)
    model = load(settings.model)
    model.builder_for(settings.full).warning(settings.accuracy)
    for name in model.member_names:
        if fits_anywhere(model, name):
            Model(model.folder, "cpu", settings.precision).member(name)
    return application(model, settings)


def application(model: Model, settings: Settings, listener: Listener | None = None) -> Any:
    """With a `listener`, the ingress answers on that port alone, and nothing scales."""
    snapshot = Snapshot(settings.model, model.manifest.id, settings.precision)
    cascade = model.cascade_for(settings.full)
    own = cascade.members_at(0) if cascade.stages else []
    others = [name for name in cascade.members if name not in own]
    share = share_of(ray.cluster_resources(), len(others) + 1, settings, scales=not listener)

    timeout_seconds, environment = settings.limits.timeout_seconds, _REPLICA_ENVIRONMENT
    if listener:
        environment = environment | {_THREADS: os.environ.get(_THREADS, str(share.threads))}

    def deployment(code: type, name: str, holds: list[str], scaling: dict[str, Any]) -> Any:
        uses_gpu = any(member_kind(model.manifest.member(member).kind).uses_gpu for member in holds)
        return serve.deployment(
            code,
            name=name,
            ray_actor_options={
                "num_cpus": share.cpus,
                "num_gpus": share.gpus if uses_gpu else 0,
                "runtime_env": {"env_vars": environment},
            },
            graceful_shutdown_timeout_s=timeout_seconds,
            **({} if listener else {"autoscaling_config": scaling}),
            **_COMMON_OPTIONS,
        )

    def member(name: str) -> Any:
        scaling = member_scaling(settings.autoscaling)
        replicas = deployment(MemberReplica, f"member-{name}", [name], scaling)
        return replicas.bind(snapshot, name, timeout_seconds)

    scaling = ingress_scaling(settings.autoscaling)
    ingress = deployment(serve.ingress()(Ingress), "ingress", own, scaling)
    plan = IngressPlan(snapshot, settings, own, share.batch_characters, listener)
    return ingress.bind(plan, {name: member(name) for name in others})
