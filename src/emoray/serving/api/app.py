"""emoray's own routes, and the app that joins them to the others."""

from collections.abc import Awaitable, Callable, Collection
from dataclasses import dataclass
from typing import Any

from fastapi import FastAPI, Response
from fastapi.responses import JSONResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, Metric
from starlette.exceptions import HTTPException

from emoray import __version__
from emoray.errors import UserError
from emoray.model.model import Model
from emoray.model.question import Question
from emoray.serving.api.errors import add_error_handlers
from emoray.serving.api.guard import Guard
from emoray.serving.api.hugging_face import add_predict
from emoray.serving.api.pages import PAGES, add_pages
from emoray.serving.api.schemas import (
    SCORING_ERRORS,
    ClassifyReply,
    MemberInfo,
    ModelInfo,
    Status,
    classify_request,
    errors,
)
from emoray.serving.batching.scorer import Scorer
from emoray.serving.failures import Unavailable
from emoray.serving.metrics import Metrics, metrics_page
from emoray.serving.settings import Settings

_PROBES = "/health", "/live"


@dataclass(frozen=True)
class Service:
    """What the routes need of the model behind them."""

    model: Model
    settings: Settings
    scorer: Scorer
    metrics: Metrics
    can_answer: Callable[[], bool]
    all_metrics: Callable[[], Awaitable[list[list[Metric]]]]
    """Those of every ingress, since a scrape reaches only one."""


def build_api(
    service: Service, api_key: str | None, hosts: Collection[str] | None = None
) -> FastAPI:
    """With `hosts`, it answers only to those names and its own."""
    api = FastAPI(
        title="emoray",
        version=__version__,
        # FastAPI's pages load scripts from other hosts, and its telemetry records bad bodies.
        docs_url=None,
        redoc_url=None,
        telemetry={"logs": False},
        generate_unique_id_function=lambda route: route.name,
    )
    limits, model_id = service.settings.limits, service.model.manifest.id
    request_type = classify_request(limits)

    @api.post("/v1/classify", response_model=ClassifyReply, responses=SCORING_ERRORS)
    async def classify(body: request_type) -> Response:  # type: ignore[valid-type]
        """Labels, scores and confidence for each text."""
        request: Any = body
        accuracy = request.accuracy or service.settings.accuracy
        try:
            warning = service.scorer.builder.warning(accuracy)
        except UserError as error:
            raise HTTPException(422, str(error)) from None
        question = Question(request.explain, accuracy=accuracy, top_k=request.top_k)
        predictions = await service.scorer.classify(request.texts, question)
        reply = {"model": model_id, "predictions": predictions}
        return JSONResponse(reply | {"warning": warning} if warning else reply)

    add_predict(api, service.model, service.scorer, limits)

    @api.get("/health", responses=errors(503))
    async def health() -> Status:
        """Readiness: whether every member can answer."""
        if not service.can_answer():
            raise Unavailable("A member has no replica.")
        return Status(model=model_id)

    @api.get("/live")
    async def live() -> Status:
        """Liveness: whether this process answers at all."""
        return Status(model=model_id)

    @api.get("/info", responses=errors(401))
    async def info() -> ModelInfo:
        """The model's labels, members and cascade, and the limits."""
        return _info(service)

    @api.get("/metrics", responses=errors(401) | {200: {"content": {"text/plain": {}}}})
    async def metrics() -> Response:
        """For Prometheus."""
        page = metrics_page(await service.all_metrics())
        return Response(page, media_type=CONTENT_TYPE_PLAIN_0_0_4)

    add_pages(api)
    add_error_handlers(api)
    api.add_middleware(Guard, api_key, {*_PROBES, *PAGES}, hosts, limits, service.metrics)
    if api_key:
        _describe_key(api.openapi())
    return api


def _info(service: Service) -> ModelInfo:
    model, ensemble = service.model, service.model.ensemble
    cascade = model.cascade_for(service.settings.full)
    thresholds = dict(zip(model.labels, ensemble.thresholds.tolist(), strict=True))
    return ModelInfo(
        model=model.manifest.id,
        emoray_version=__version__,
        task=model.manifest.task,
        labels=model.labels,
        thresholds=thresholds if model.task.independent_labels else None,
        accuracy=service.settings.accuracy,
        can_mark_for_review=service.scorer.builder.trust is not None,
        combiner=ensemble.combiner_name,
        members=[
            MemberInfo(
                **model.manifest.member(name).model_dump(exclude={"precision"}),
                precision=model.precision_of(name),
                credibility=ensemble.credibility.get(name),
            )
            for name in cascade.members
        ],
        stages=[stage.members for stage in cascade.stages],
        limits=service.settings.limits,
    )


def _describe_key(spec: dict[str, Any]) -> None:
    """The guard checks the key before FastAPI sees a request, so the spec has to be told."""
    spec["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    for path in spec["paths"].keys() - _PROBES:
        for operation in spec["paths"][path].values():
            operation["security"] = [{"key": []}]
