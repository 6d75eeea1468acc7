"""A member in this process, and the Serve replica that holds one."""

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor

from emoray.model.model import Model, Opinion
from emoray.serving.deployments.snapshot import Snapshot
from emoray.serving.failures import Unavailable, log_failure

PROBE_TEXT = "Are you there?"
# About 16 tokens, so that each further one makes a batch of the next size.
_WARM_UP_TEXT = "the " * 14
_MOST_WARM_UP_TEXTS, _WARM_UP_SECONDS = 64, 1.5
_MOST_PARAMETERS_ANYWHERE = 1_000_000_000


def fits_anywhere(model: Model, name: str) -> bool:
    """Whether a process that has reserved nothing for this member may load it."""
    return model.manifest.member(name).parameters <= _MOST_PARAMETERS_ANYWHERE


class LocalMember:
    """Loads on first use, and scores one batch at a time, off the event loop."""

    slots = 1

    def __init__(self, model: Model, name: str) -> None:
        self._model, self._name = model, name
        self._thread = ThreadPoolExecutor(1, name)
        self._busy_since: float | None = None
        self._has_failed = False

    def warm_up(self) -> None:
        """Load it, and meet the batch sizes. The CPU's library compiles kernels for each."""
        self._model.member(self._name)
        end = time.monotonic() + _WARM_UP_SECONDS
        for count in range(1, _MOST_WARM_UP_TEXTS + 1):
            if time.monotonic() < end:
                texts = [_WARM_UP_TEXT] * count
                self._thread.submit(self._model.ask, self._name, texts, True).result()

    async def ask(self, texts: list[str]) -> Opinion:
        return await asyncio.get_running_loop().run_in_executor(self._thread, self._score, texts)

    async def check_health(self, timeout_seconds: float) -> None:
        """Raises if it is stuck, or fails on any text, as after an error of the GPU."""
        if (since := self._busy_since) and time.monotonic() - since > timeout_seconds:
            raise Unavailable(f"Member {self._name} is stuck.")
        if self._has_failed:
            await self.ask([PROBE_TEXT])

    def _score(self, texts: list[str]) -> Opinion:
        self._busy_since, self._has_failed = time.monotonic(), False
        try:
            return self._model.ask(self._name, texts, judges=True)
        except Exception as error:
            log_failure(f"Member {self._name}", error)
        finally:
            self._busy_since = None
        self._has_failed = True
        raise Unavailable(f"Member {self._name} failed. Try again.")


class MemberReplica:
    def __init__(self, snapshot: Snapshot, name: str, timeout_seconds: float) -> None:
        self._snapshot, self._member = snapshot, LocalMember(snapshot.open(), name)
        self._member.warm_up()
        self._timeout_seconds = timeout_seconds

    async def __call__(self, model_id: str, precision: str, texts: list[str]) -> Opinion | None:
        """None if the caller serves another model, as it may during a rollout."""
        is_same = (model_id, precision) == (self._snapshot.model_id, self._snapshot.precision)
        return await self._member.ask(texts) if is_same else None

    async def check_health(self) -> None:
        self._snapshot.keep()
        await self._member.check_health(self._timeout_seconds)
