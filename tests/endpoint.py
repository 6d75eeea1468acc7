"""The endpoint's app with every member in this process, and so without Ray."""

import asyncio
import socket
import threading
from contextlib import contextmanager

import uvicorn

from emoray.serving.api.app import Service, build_api
from emoray.serving.batching.scorer import Scorer
from emoray.serving.deployments.local_member import LocalMember
from emoray.serving.limits import Limits
from emoray.serving.metrics import Metrics
from emoray.serving.settings import Settings


class Member(LocalMember):
    """Notes its batches. A test can hold it, or make it fail."""

    def __init__(self, model, name):
        super().__init__(model, name)
        self.batches, self.is_held, self.error = [], False, None

    async def ask(self, texts):
        self.batches.append(texts)
        while self.is_held:
            await asyncio.sleep(0.005)
        if self.error:
            raise self.error
        return await super().ask(texts)


class Endpoint:
    def __init__(self, model, key=None, full=False, batch_characters=2000, hosts=None, **limits):
        settings = Settings(model=str(model.folder), full=full, limits=Limits(**limits))
        metrics = Metrics(model.manifest.id, "only")
        self.members = {name: Member(model, name) for name in model.member_names}
        self.scorer = Scorer(
            model,
            self.members,
            metrics,
            full=full,
            batch_characters=batch_characters,
            max_waiting_texts=settings.limits.max_waiting_texts,
        )
        self.is_ready = True

        async def all_metrics():
            return [metrics.collect()]

        service = Service(model, settings, self.scorer, metrics, lambda: self.is_ready, all_metrics)
        self.api = build_api(service, key, hosts)

    @contextmanager
    def listening(self):
        server = uvicorn.Server(uvicorn.Config(self.api, log_level="warning", ws="none"))
        with socket.create_server(("127.0.0.1", 0)) as listener:
            thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
            url = f"http://127.0.0.1:{listener.getsockname()[1]}"
            thread.start()
            try:
                yield url
            finally:
                server.should_exit = True
                thread.join()


def scores_of(predictions):
    return [list(prediction["scores"].values()) for prediction in predictions]
