"""A member's deployment, as the ingress sees it."""

import asyncio
import time

from prometheus_client import Counter
from ray.exceptions import RayError
from ray.serve.exceptions import RayServeException
from ray.serve.handle import DeploymentHandle

from emoray.cluster.ray_internals import replicas_of
from emoray.model.model import Model, Opinion
from emoray.serving.deployments.local_member import PROBE_TEXT, LocalMember, fits_anywhere
from emoray.serving.deployments.snapshot import open_here
from emoray.serving.failures import Unavailable

_ATTEMPTS = 3
_WATCH_SECONDS = 0.25
_FALLBACK_IDLE_SECONDS = 30


class RemoteMember:
    """While no replica has this model's member, the ingress falls back on a copy of its own.

    Serve replaces each deployment on its own schedule, so in a rollout an old ingress outlives
    its members. The same copy bridges the restart of a member's only replica.
    """

    def __init__(
        self, model: Model, name: str, handle: DeploymentHandle, fallback_texts: Counter
    ) -> None:
        self._model, self._name, self._handle, self._fallback_texts = (
            model,
            name,
            handle,
            fallback_texts,
        )
        self._may_fall_back = fits_anywhere(model, name)
        self._fallback: LocalMember | None = None
        self._fell_back_at = 0.0

    @property
    def slots(self) -> int:
        """Two for each replica, so that its next batch is there when one ends."""
        return 2 * max(1, len(replicas_of(self._handle)))

    @property
    def can_answer(self) -> bool:
        return self._may_fall_back or bool(replicas_of(self._handle))

    async def wait_until_up(self) -> None:
        while await self._call([PROBE_TEXT]) is None:
            await asyncio.sleep(_WATCH_SECONDS)

    async def ask(self, texts: list[str]) -> Opinion:
        for _ in range(_ATTEMPTS):
            if replicas_of(self._handle) and (opinion := await self._call(texts)) is not None:
                return opinion
        if not self._may_fall_back:
            raise Unavailable(f"Member {self._name} did not answer. Try again.")
        if self._fallback is None:
            own = open_here(self._model.folder, self._model.precision)
            self._fallback = LocalMember(own, self._name)
        self._fell_back_at = time.monotonic()
        self._fallback_texts.inc(len(texts))
        return await self._fallback.ask(texts)

    def free_idle_fallback(self) -> None:
        if time.monotonic() - self._fell_back_at > _FALLBACK_IDLE_SECONDS:
            self._fallback = None

    async def _call(self, texts: list[str]) -> Opinion | None:
        """None if the replica has gone, failed or holds another model, or if there is none."""

        async def call() -> Opinion | None:
            model = self._model.manifest.id, self._model.precision
            try:
                opinion: Opinion | None = await self._handle.remote(*model, texts)
            except RayError, RayServeException, Unavailable:
                return None
            return opinion

        candidates, reply = replicas_of(self._handle), asyncio.create_task(call())
        # Serve would hold the call for ever with no replica, and for minutes with a frozen one.
        while not (await asyncio.wait([reply], timeout=_WATCH_SECONDS))[0]:
            if not (replicas := replicas_of(self._handle)) or candidates - replicas:
                reply.cancel()
                return None
        return reply.result()
