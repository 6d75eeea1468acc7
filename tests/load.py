"""Clients that keep an endpoint busy, and check every reply against the library's answer."""

import asyncio
import random
import threading
import time
from collections import Counter

import aiohttp
import numpy as np

HUNG_SECONDS = 60


class Load:
    """`outcomes` counts right replies under their model's id, and all else under what it was."""

    def __init__(
        self, url, key, models, texts, clients=8, texts_per_request=1, full=False, trust=True
    ):
        self._url, self._texts, self._trust = url, texts, trust
        self.headers = {"Authorization": f"Bearer {key}"}
        self._clients, self._count = clients, texts_per_request
        self._expected = {m.manifest.id: (m.labels, m.predict_proba(texts, full)) for m in models}
        self.outcomes, self.slowest = Counter(), 0.0
        self._is_over = False
        self._thread = threading.Thread(target=lambda: asyncio.run(self._run()), daemon=True)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._is_over = True
        self._thread.join()

    def wait_for(self, outcome, more):
        goal, deadline = self.outcomes[outcome] + more, time.monotonic() + 3 * HUNG_SECONDS
        while self.outcomes[outcome] < goal:
            assert time.monotonic() < deadline, self.outcomes
            time.sleep(0.1)

    async def _run(self):
        async with aiohttp.ClientSession(
            headers=self.headers,
            timeout=aiohttp.ClientTimeout(HUNG_SECONDS),
            connector=aiohttp.TCPConnector(limit=0, ssl=self._trust),
        ) as session:
            await asyncio.gather(*(self._client(session, seed) for seed in range(self._clients)))

    async def _client(self, session, seed):
        chance = random.Random(seed)
        while not self._is_over:
            started = time.monotonic()
            try:
                outcome = await self._ask(
                    session, chance.sample(range(len(self._texts)), self._count)
                )
            except Exception as error:
                outcome = type(error).__name__
            self.outcomes[outcome] += 1
            self.slowest = max(self.slowest, time.monotonic() - started)

    async def _ask(self, session, rows):
        body = {"texts": [self._texts[row] for row in rows]}
        async with session.post(f"{self._url}/v1/classify", json=body) as reply:
            if reply.status != 200:
                return f"{reply.status}: {await reply.text()}"
            content = await reply.json()
        labels, expected = self._expected[content["model"]]
        scores = [[each["scores"].get(n, -1) for n in labels] for each in content["predictions"]]
        is_right = np.abs(scores - expected[rows]).max() < 1e-3
        return content["model"] if is_right else "wrong answer"
