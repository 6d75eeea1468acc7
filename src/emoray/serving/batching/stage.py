"""One stage of the cascade as it is served: it answers the texts that it is sure of at once."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from emoray.ensemble.cascade.stages import Cascade
from emoray.model.model import Opinion
from emoray.serving.batching.batcher import DynamicBatcher
from emoray.serving.failures import Unavailable, log_failure
from emoray.serving.metrics import Metrics
from emoray.tasks import Floats

# What a text costs besides its length, in characters.
_TEXT_OVERHEAD = 16


class ServedMember(Protocol):
    @property
    def slots(self) -> int:
        """How many batches it is worth sending at once."""

    async def ask(self, texts: list[str]) -> Opinion: ...


@dataclass(eq=False, slots=True)
class Request:
    unanswered: int
    done: asyncio.Future[None]

    def fail(self, reason: str) -> None:
        if not self.done.done():
            self.done.set_exception(Unavailable(reason))


@dataclass(eq=False, slots=True)
class Text:
    text: str
    owner: Request
    logits: dict[str, Floats] = field(default_factory=dict)
    unfamiliar_to: set[str] = field(default_factory=set)
    answer: Floats = field(default_factory=lambda: np.zeros(1))
    left: float = 1.0
    """The share of the answer that later stages give."""

    @property
    def size(self) -> int:
        return len(self.text) + _TEXT_OVERHEAD


class Stage:
    """Stage `number` of a cascade, which makes the stages after it too."""

    def __init__(
        self,
        cascade: Cascade,
        members: Mapping[str, ServedMember],
        metrics: Metrics,
        batch_characters: int,
        number: int = 0,
    ) -> None:
        self._cascade, self._number, self._next = cascade, number, None
        if number < len(cascade.stages):
            self._next = Stage(cascade, members, metrics, batch_characters, number + 1)
        peers: list[DynamicBatcher[Text]] = self._next.batcher.peers if self._next else []
        known = cascade.members_at(number - 1) if number else []
        self._new = {n: members[n] for n in cascade.members_at(number) if n not in known}
        self.batcher: DynamicBatcher[Text] = DynamicBatcher(
            self._score, batch_characters, self._slots, peers
        )
        name = str(number + 1) if self._next else "full"
        self._batch_texts, self._answered_texts = metrics.stage(name, self.batcher)

    def _slots(self) -> int:
        return max((member.slots for member in self._new.values()), default=1)

    async def _score(self, batch: list[Text]) -> None:
        try:
            await self._ask_members(batch)
            self._answer_or_pass_on(batch)
            return
        except Unavailable as error:
            reason = str(error)
        except (Exception, asyncio.CancelledError) as error:
            log_failure("A batch", error)
            reason = "The batch could not be scored. Try again."
        for text in batch:
            text.owner.fail(reason)

    async def _ask_members(self, batch: list[Text]) -> None:
        self._batch_texts.observe(len(batch))
        texts = [text.text for text in batch]
        # Wait for all even if one fails, or batches would pile up at the others.
        asked = (member.ask(texts) for member in self._new.values())
        replies = await asyncio.gather(*asked, return_exceptions=True)
        for name, reply in zip(self._new, replies, strict=True):
            if isinstance(reply, BaseException):
                raise reply
            for text, row in zip(batch, reply.logits, strict=True):
                text.logits[name] = row
            for place in np.flatnonzero(reply.unfamiliar):
                batch[place].unfamiliar_to.add(name)

    def _answer_or_pass_on(self, batch: list[Text]) -> None:
        cascade, number = self._cascade, self._number
        scores = cascade.combine(number, stacked(batch, cascade.members_at(number)))
        parts, left = cascade.settle(number, scores, np.array([text.left for text in batch]))
        self._answered_texts.inc(int((left <= 0).sum()))
        for text, part, share in zip(batch, parts, left.tolist(), strict=True):
            text.answer, text.left = text.answer + part, share
            if text.owner.done.done():
                continue
            if self._next and share > 0:
                self._next.batcher.add(text)
                continue
            text.owner.unanswered -= 1
            if not text.owner.unanswered:
                text.owner.done.set_result(None)


def stacked(texts: list[Text], members: list[str]) -> Floats:
    return np.array([[text.logits[name] for text in texts] for name in members], np.float64)
