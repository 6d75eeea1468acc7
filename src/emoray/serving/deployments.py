"""The Ray Serve application: a deployment for each member, and an ingress that combines them."""

import asyncio
import math
import os
import socket
import threading
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import ray
import uvicorn
from ray import serve

from emoray.model.model import Model
from emoray.model.predictions import Prediction
from emoray.serving.http import Unavailable, build_api
from emoray.serving.settings import API_KEY_VARIABLE, Endpoint, listen
from emoray.tasks import Floats

_MOST_REQUESTS_PER_BATCH = 64
_MOST_WAITING_TEXTS = 20_000
_MEMBER_TIMEOUT_SECONDS = 300
_DRAIN_SECONDS = 5
_TRIAL_TEXT = "Are you there?"
_COMMON_OPTIONS: dict[str, Any] = {
    "logging_config": {"enable_access_log": False},
    "graceful_shutdown_wait_loop_s": 0.1,
}


def application(model: Model, endpoint: Endpoint) -> Any:
    """Members share the hardware equally, so that any number of them fit."""
    names, resources = model.member_names, ray.cluster_resources()

    def share(resource: str, most: float = math.inf) -> float:
        each = min(resources.get(resource, 0) / len(names), most)
        # Ray packs a fraction into one device, so it must divide one.
        return math.floor(each) if each >= 1 or not each else 0.999 / math.ceil(1 / each)

    members = {
        name: serve.deployment(
            MemberReplica,
            name=f"member-{name}",
            ray_actor_options={"num_cpus": share("CPU"), "num_gpus": share("GPU", 1)},
            **_COMMON_OPTIONS,
        ).bind(model.folder, name)
        for name in names
    }
    ingress = serve.deployment(Ingress, ray_actor_options={"num_cpus": 0}, **_COMMON_OPTIONS)
    return ingress.bind(model.folder, members, endpoint)


class MemberReplica:
    def __init__(self, folder: Path, name: str) -> None:
        self._member = Model(folder).member(name)
        self._one_at_a_time = threading.Lock()

    def __call__(self, texts: list[str]) -> Floats:
        with self._one_at_a_time:
            return self._member.logits(texts)


class Ingress:
    """Listens on its own port, since Ray's proxy costs more than a small model does."""

    def __init__(self, folder: Path, members: dict[str, Any], endpoint: Endpoint) -> None:
        self._members, self._endpoint = members, endpoint
        self._model = Model(folder, ask=self._ask)
        self._waiting_texts = 0
        api = build_api(self._model.manifest.id, self._classify, os.environ.get(API_KEY_VARIABLE))
        config = uvicorn.Config(
            api, log_level="warning", lifespan="off", timeout_graceful_shutdown=_DRAIN_SECONDS
        )
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._serve, args=[listen(endpoint)], daemon=True)
        self._thread.start()

    def _serve(self, listener: socket.socket) -> None:
        # Connections wait until every member has answered once, so that /health tells the truth.
        for reply in [member.remote([_TRIAL_TEXT]) for member in self._members.values()]:
            reply.result()
        self._server.run([listener])

    def drain(self) -> None:
        """Stop listening, and answer the requests that have arrived."""
        self._server.should_exit = True
        self._thread.join()

    def check_health(self) -> None:
        if not self._thread.is_alive() and not self._server.should_exit:
            raise RuntimeError("The HTTP server has stopped.")

    async def _classify(self, texts: list[str], explain: bool) -> list[Prediction]:
        if self._waiting_texts + len(texts) > _MOST_WAITING_TEXTS:
            raise Unavailable("Too many texts are waiting. Try again.")
        self._waiting_texts += len(texts)
        try:
            if explain:
                return await asyncio.to_thread(self._model.classify, texts, explain=True)
            return list(await self._classify_together(texts))
        except (ray.exceptions.RayError, serve.exceptions.RayServeException, TimeoutError):
            # The cause stays in the member's log, since it may quote a text.
            raise Unavailable("A member of the ensemble did not answer. Try again.") from None
        finally:
            self._waiting_texts -= len(texts)

    # With no wait, a lone request goes at once, and batches grow only while members are busy.
    @serve.batch(
        max_batch_size=_MOST_REQUESTS_PER_BATCH, batch_wait_timeout_s=0, max_concurrent_batches=2
    )
    async def _classify_together(self, requests: list[list[str]]) -> list[list[Prediction]]:
        texts = [text for request in requests for text in request]
        answers = iter(
            await asyncio.to_thread(self._model.classify, texts, full=self._endpoint.full)
        )
        return [list(islice(answers, len(request))) for request in requests]

    def _ask(self, names: Sequence[str], texts: list[str]) -> list[Floats]:
        replies = [self._members[name].remote(texts) for name in names]
        return [reply.result(timeout_s=_MEMBER_TIMEOUT_SECONDS) for reply in replies]
