"""Clients that send one text at a time, and use little of the cores that they share."""

import asyncio
import json
import re
import statistics
import time
from collections.abc import Callable, Iterator
from itertools import cycle
from typing import NamedTuple

import uvloop

WARM_UP_SECONDS = 3
KEY = "benchmark"

Bodies = Callable[[str], list[dict]]
"""From a text to the requests that answer it, which go out together."""


class Measured(NamedTuple):
    per_second: float
    median_ms: float
    slow_ms: float
    """The 99th percentile."""


def measure(
    port: int,
    path: str,
    bodies: Bodies,
    texts: list[str],
    clients: int,
    seconds: float,
    warm_up: float = WARM_UP_SECONDS,
) -> Measured:
    def encoded(body: dict) -> bytes:
        content = json.dumps(body).encode()
        return (
            f"POST {path} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {KEY}\r\n"
            f"Content-Type: application/json\r\nContent-Length: {len(content)}\r\n\r\n"
        ).encode() + content

    turns = cycle([list(map(encoded, bodies(text))) for text in texts])
    start = time.perf_counter() + warm_up

    async def everyone() -> list[list[float]]:
        each = (_client(port, turns, start, start + seconds) for _ in range(clients))
        return await asyncio.wait_for(asyncio.gather(*each), seconds + 60)

    times = [1000 * taken for own in uvloop.run(everyone()) for taken in own]
    slow = statistics.quantiles(times, n=100, method="inclusive")[-1]
    return Measured(len(times) / seconds, statistics.median(times), slow)


async def _client(port: int, turns: Iterator[list[bytes]], start: float, end: float) -> list[float]:
    """Gives the time of each answer that arrived between `start` and `end`."""
    connections, times = [], []
    while (sent := time.perf_counter()) < end:
        requests = next(turns)
        while len(connections) < len(requests):
            connections.append(await asyncio.open_connection("127.0.0.1", port))
        for (_, writer), request in zip(connections, requests, strict=True):
            writer.write(request)
        closed = [each for each in connections if not await _read_reply(each[0])]
        connections = [each for each in connections if each not in closed]
        if start <= (now := time.perf_counter()) <= end:
            times.append(now - sent)
    for _, writer in connections:
        writer.close()
    return times


async def _read_reply(reader: asyncio.StreamReader) -> bool:
    """Gives whether the connection stays open."""
    head = (await reader.readuntil(b"\r\n\r\n")).lower()
    body = await reader.readexactly(int(re.search(rb"content-length: (\d+)", head)[1]))
    if not head.startswith(b"http/1.1 200"):
        raise RuntimeError(head + body)
    return b"connection: close" not in head
