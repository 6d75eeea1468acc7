"""The deployment that takes HTTP requests, runs the first stage, and asks the members."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass

import uvicorn
from fastapi import FastAPI
from prometheus_client import Metric
from ray import serve
from ray.serve.exceptions import RayServeException
from ray.serve.handle import DeploymentHandle

from emoray.serving.api.app import Service, build_api
from emoray.serving.batching.scorer import Scorer
from emoray.serving.deployments.local_member import LocalMember
from emoray.serving.deployments.remote_member import RemoteMember
from emoray.serving.deployments.resources import BACKLOG
from emoray.serving.deployments.snapshot import Snapshot
from emoray.serving.exposure import allowed_hosts, check_exposure, proxy_listener
from emoray.serving.listener import Listener
from emoray.serving.metrics import Metrics
from emoray.serving.settings import Settings, api_key

_DRAIN_SECONDS = 5
_METRICS_SECONDS = 2


@dataclass(frozen=True)
class IngressPlan:
    snapshot: Snapshot
    settings: Settings
    own_members: list[str]
    batch_characters: int
    listener: Listener | None
    """On one machine the ingress has a port of its own, as a proxy costs more than the model."""


class Ingress:
    async def __init__(  # type: ignore[misc]
        self, plan: IngressPlan, handles: dict[str, DeploymentHandle]
    ) -> None:
        self._plan, settings = plan, plan.settings
        if plan.listener is None:
            check_exposure(settings)
        self._context = serve.get_replica_context()
        self._peers: DeploymentHandle | None = None
        model = plan.snapshot.open()
        self._metrics = metrics = Metrics(model.manifest.id, self._context.replica_id.unique_id)
        self._own = {name: LocalMember(model, name) for name in plan.own_members}
        for member in self._own.values():
            member.warm_up()
        self._remote = {
            name: RemoteMember(model, name, handle, metrics.fallback_texts.labels(name))
            for name, handle in handles.items()
        }
        # So Serve sends requests here, and retires an older ingress, only once all can answer.
        await asyncio.gather(*(member.wait_until_up() for member in self._remote.values()))
        self._scorer = Scorer(
            model,
            self._own | self._remote,
            metrics,
            full=settings.full,
            batch_characters=plan.batch_characters,
            max_waiting_texts=settings.limits.max_waiting_texts,
        )
        service = Service(
            model, settings, self._scorer, metrics, self._can_answer, self._all_metrics
        )
        hosts = allowed_hosts(settings, plan.listener or proxy_listener())
        self._api = build_api(service, api_key(), hosts)
        if plan.listener:
            config = uvicorn.Config(
                self._api, log_level="warning", lifespan="off", ws="none", proxy_headers=False
            )
            self._server = uvicorn.Server(config)
            self._server.capture_signals = suppress  # type: ignore[assignment]
            self._serving = asyncio.create_task(self._server.serve([plan.listener.listen()]))

    def __serve_build_asgi_app__(self) -> FastAPI:
        return self._api

    async def drain(self) -> None:
        """Close the ingress's own port, and answer the requests that have arrived."""
        self._server.should_exit = True
        await asyncio.wait([self._serving], timeout=_DRAIN_SECONDS)
        self._scorer.fail_all("The server is stopping. Try again.")
        await asyncio.wait([self._serving], timeout=1)

    async def check_health(self) -> None:
        self._plan.snapshot.keep()
        for member in self._remote.values():
            member.free_idle_fallback()
        for own in self._own.values():
            await own.check_health(self._plan.settings.limits.timeout_seconds)
        if self._plan.listener and self._serving.done() and not self._server.should_exit:
            raise RuntimeError("The HTTP server has stopped.")

    async def record_autoscaling_stats(self) -> dict[str, float]:
        return {BACKLOG: self._scorer.first_stage_backlog}

    async def own_metrics(self) -> tuple[str, list[Metric]]:
        return self._context.replica_id.unique_id, self._metrics.collect()

    async def _all_metrics(self) -> list[list[Metric]]:
        context, replies = self._context, []
        self._peers = self._peers or serve.get_deployment_handle(
            context.deployment, context.app_name
        )
        with suppress(TimeoutError, RayServeException):
            replies = await self._peers.broadcast("own_metrics").results_async(
                timeout_s=_METRICS_SECONDS, return_exceptions=True
            )
        answered = [reply for reply in replies if isinstance(reply, tuple)]
        return list(dict([*answered, await self.own_metrics()]).values())

    def _can_answer(self) -> bool:
        return all(member.can_answer for member in self._remote.values())
