"""Admits requests, and takes their texts through the cascade together."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress

import numpy as np

from emoray.model.model import Model
from emoray.model.predictions import Answers, Prediction
from emoray.model.question import Question
from emoray.model.words import add_words
from emoray.serving.batching.stage import Request, ServedMember, Stage, Text, stacked
from emoray.serving.failures import Unavailable
from emoray.serving.metrics import Metrics
from emoray.tasks import Floats

_PLAIN = Question()


class Scorer:
    def __init__(
        self,
        model: Model,
        members: Mapping[str, ServedMember],
        metrics: Metrics,
        *,
        full: bool,
        batch_characters: int,
        max_waiting_texts: int,
    ) -> None:
        self.builder, self._metrics = model.builder_for(full), metrics
        self._full = Stage(model.cascade_for(full=True), members, metrics, batch_characters)
        self._usual, usual = self._full, model.cascade_for(full)
        if usual.stages:
            self._usual = Stage(usual, members, metrics, batch_characters)
        self._max_waiting_texts, self._waiting_texts = max_waiting_texts, 0
        self._requests: set[Request] = set()

    async def classify(self, texts: list[str], question: Question = _PLAIN) -> list[Prediction]:
        """`question.full` has no effect: an endpoint is started with the cascade or without."""
        builder, scored = self.builder, await self._score(texts, self._usual)
        logits: Floats = np.zeros(0)
        if question.explain:
            asked = scored if self._usual is self._full else await self._score(texts, self._full)
            logits = stacked(asked, builder.ensemble.members)
        unfamiliar = np.array([builder.judge in text.unfamiliar_to for text in scored])
        answers = Answers(_probabilities(scored), unfamiliar, logits)
        predictions = builder.predictions(answers, question)
        if question.explain:
            search = add_words(predictions, texts, builder.labels)
            with suppress(StopIteration):
                wanted = next(search)
                while True:
                    wanted = search.send(_probabilities(await self._score(wanted, self._usual)))
        self._metrics.count(predictions)
        return predictions

    @property
    def first_stage_backlog(self) -> float:
        """In batches. Without a cascade the members do that work, and scale on it."""
        return 0 if self._usual is self._full else self._usual.batcher.waiting_batches

    def fail_all(self, reason: str) -> None:
        for request in self._requests:
            request.fail(reason)

    async def _score(self, texts: list[str], first: Stage) -> list[Text]:
        if self._waiting_texts and self._waiting_texts + len(texts) > self._max_waiting_texts:
            raise Unavailable("Too many texts are waiting. Try again.")
        request = Request(len(texts), asyncio.get_running_loop().create_future())
        queued = [Text(text, request) for text in texts]
        self._waiting_texts += len(texts)
        self._requests.add(request)
        try:
            for text in queued:
                first.batcher.add(text)
            await request.done
        finally:
            self._waiting_texts -= len(texts)
            self._requests.remove(request)
            for batcher in first.batcher.peers if request.unanswered else ():
                batcher.drop(request)
        return queued


def _probabilities(texts: list[Text]) -> Floats:
    return np.array([text.answer for text in texts]).clip(max=1)
