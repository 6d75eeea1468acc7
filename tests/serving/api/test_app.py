import asyncio
import json
import logging
import time
from unittest import mock

import httpx2
import numpy as np
import pytest
from fastapi.testclient import TestClient
from prometheus_client.parser import text_string_to_metric_families

from emoray.serving.api import guard
from emoray.serving.failures import LOG
from emoray.serving.limits import Limits
from emoray.serving.metrics import Metrics, metrics_page
from tests.endpoint import Endpoint, scores_of

JSON = {"Content-Type": "application/json"}


def client(model, **options):
    return TestClient(Endpoint(model, **options).api)


def classify(client, texts, **options):
    return client.post("/v1/classify", json={"texts": texts}, **options)


def test_a_reply_has_the_models_id_and_a_prediction_for_each_text(model):
    texts = ["é", "so happy", "é"]
    reply = classify(client(model), texts).json()
    assert reply["model"] == model.manifest.id
    assert [each["labels"][0] for each in reply["predictions"]] == model.predict(texts)
    np.testing.assert_allclose(
        scores_of(reply["predictions"]), model.predict_proba(texts), atol=1e-4
    )


BAD_BODIES = {
    "cut short": ('{"texts": ["secret"', 422),
    "not UTF-8": (b'{"texts": ["secret\xff"]}', 400),
    "nested without end": ("[" * 100_000, 400),
    "empty": ("", 422),
    "no object": ('["secret"]', 422),
    "no list": ('{"texts": "secret"}', 422),
    "empty list": ('{"texts": []}', 422),
    "a number": ('{"texts": ["secret", 1]}', 422),
    "blank": ('{"texts": ["secret", " "]}', 422),
    "NUL": (r'{"texts": ["secret\u0000"]}', 422),
    "lone surrogate": (r'{"texts": ["secret\ud800"]}', 422),
    "unknown field": ('{"texts": ["a"], "secret": 1}', 422),
    "unknown field with a lone surrogate": (r'{"texts": ["a"], "secret\ud800": 1}', 422),
    "too many": (json.dumps({"texts": ["secret"] * (Limits.max_texts + 1)}), 422),
    "too long": (json.dumps({"texts": ["secret" + "a" * Limits.max_characters]}), 422),
    "too large": ("secret" + " " * Limits.max_body_bytes, 413),
}


@pytest.mark.parametrize("case", BAD_BODIES)
def test_a_bad_body_reaches_no_member_and_is_not_repeated(model, case):
    (body, status), endpoint = BAD_BODIES[case], Endpoint(model)
    reply = TestClient(endpoint.api).post("/v1/classify", content=body, headers=JSON)
    assert (reply.status_code, list(reply.json())) == (status, ["error"])
    assert "secret" not in reply.text
    assert not any(member.batches for member in endpoint.members.values())


def test_limits_can_be_set_and_their_errors_name_the_place(model):
    strict = client(model, max_texts=2, max_characters=5, max_body_bytes=100)
    assert classify(strict, ["a", "happy"]).status_code == 200
    assert "texts: List should have at most 2" in classify(strict, ["a"] * 3).text
    assert "texts[1]: String should have at most 5" in classify(strict, ["a", "lonely"]).text
    unannounced = strict.post("/v1/classify", content=iter([b" " * 60] * 2), headers=JSON)
    assert unannounced.json() == {"error": "The body is over 100 bytes."}
    assert strict.get("/info").json()["limits"]["max_texts"] == 2


@pytest.mark.parametrize("blank", ["", " \n", "\u200b\ufeff"])
def test_every_route_refuses_a_blank_text_and_says_which(model, blank):
    served = client(model)
    replies = classify(served, ["a", blank]), served.post("/predict", json={"inputs": blank})
    assert [(reply.status_code, reply.json()["error"]) for reply in replies] == [
        (422, "texts[1]: the text is blank."),
        (422, "inputs: the text is blank."),
    ]


@pytest.mark.parametrize(("method", "path"), [("GET", "/nowhere"), ("GET", "/v1/classify")])
def test_routing_errors_have_the_same_shape(model, method, path):
    assert list(client(model).request(method, path).json()) == ["error"]


@pytest.mark.parametrize("limits", [{"max_waiting_texts": 3}, {"max_body_bytes": 1000}])
def test_overload_says_when_to_try_again_and_passes(model, limits, monkeypatch):
    monkeypatch.setattr(guard, "_LEAST_BYTES_HELD", 0)
    endpoint = Endpoint(model, **limits)
    first = endpoint.members["linear"]

    async def scenario():
        transport = httpx2.ASGITransport(endpoint.api)
        async with httpx2.AsyncClient(transport=transport, base_url="http://test") as http:
            first.is_held = True
            sent = [asyncio.create_task(classify(http, ["happy " * 150])) for _ in range(30)]
            refused = await next(asyncio.as_completed(sent))
            first.is_held = False
            statuses = {reply.status_code for reply in await asyncio.gather(*sent)}
            return refused, statuses, await classify(http, ["happy " * 150])

    refused, statuses, later = asyncio.run(asyncio.wait_for(scenario(), 60))
    assert (refused.status_code, refused.headers["Retry-After"]) == (503, "1")
    assert (statuses, later.status_code) == ({200, 503}, 200)


def test_a_large_request_is_dropped_when_its_client_goes(model, texts):
    endpoint = Endpoint(model, batch_characters=300)
    endpoint.members["linear"].is_held = True
    with endpoint.listening() as url, httpx2.Client(base_url=url, trust_env=False) as http:
        assert http.get("/health").is_success
        with pytest.raises(httpx2.TimeoutException):
            classify(http, texts, timeout=0.5)
        deadline = time.monotonic() + 30
        while 'status="499"' not in http.get("/metrics").text and time.monotonic() < deadline:
            time.sleep(0.01)
        backlog = endpoint.scorer.first_stage_backlog
        endpoint.members["linear"].is_held = False
    assert backlog == 0


def test_a_request_times_out(model):
    endpoint = Endpoint(model, timeout_seconds=0.05)
    endpoint.members["linear"].is_held = True
    reply = classify(TestClient(endpoint.api), ["happy"])
    assert (reply.status_code, reply.json()) == (504, {"error": "No answer within 0.05 seconds."})


@pytest.mark.parametrize(
    ("part", "status"),
    [
        ("emoray.members.linear.scoring.LinearMember.read", 503),
        ("emoray.ensemble.cascade.stages.Cascade.combine", 503),
        ("emoray.model.predictions.PredictionBuilder.predictions", 500),
    ],
)
def test_a_failure_that_quotes_a_text_keeps_it_from_the_log_and_the_reply(
    model, part, status, caplog, monkeypatch
):
    monkeypatch.setattr(LOG, "handlers", [caplog.handler])
    model.member("linear")
    text = "my " + "secret"
    with mock.patch(part, side_effect=KeyError(text)), caplog.at_level(logging.ERROR):
        reply = classify(client(model), [text])
    assert (reply.status_code, list(reply.json())) == (status, ["error"])
    assert "KeyError" in caplog.text and text not in caplog.text + reply.text


@pytest.mark.parametrize(
    ("header", "status"),
    [
        (b"", 401),
        (b"Bearer no", 401),
        (b"Bearer \xe9", 401),
        (b"Basic key", 401),
        (b"bearer key", 200),
    ],
)
def test_the_key_guards_all_but_probes_and_static_pages(model, header, status):
    guarded = client(model, key="key")
    guarded.headers = {"Authorization": header}
    assert classify(guarded, ["a"]).status_code == status
    for path in "/predict", "/":
        assert guarded.post(path, json={"inputs": "a"}).status_code == status
    for path in "/openapi.json", "/info", "/metrics":
        assert guarded.get(path).status_code == status
    for path in "/health", "/live", "/", "/docs", "/static/try.js":
        assert guarded.get(path).status_code == 200


def test_readiness_follows_the_members_and_liveness_does_not(model):
    endpoint = Endpoint(model)
    probes = TestClient(endpoint.api)
    assert probes.get("/health").json() == {"status": "ok", "model": model.manifest.id}
    endpoint.is_ready = False
    assert [probes.get(path).status_code for path in ("/health", "/live")] == [503, 200]


def test_info_describes_what_is_served(model, multi_label_model):
    info = client(model).get("/info").json()
    assert (info["labels"], info["thresholds"]) == (model.labels, None)
    assert info["stages"][0] == ["linear"]
    credibility = {member["name"]: member["credibility"] for member in info["members"]}
    assert credibility == {
        name: model.ensemble.credibility.get(name) for name in model.member_names
    }
    assert client(model, full=True).get("/info").json()["stages"] == []
    thresholds = client(multi_label_model).get("/info").json()["thresholds"]
    assert list(thresholds.values()) == multi_label_model.ensemble.thresholds.tolist()


def samples(page):
    return [each for family in text_string_to_metric_families(page) for each in family.samples]


def test_metrics_count_requests_batches_stages_and_labels(model, texts):
    with client(model) as served:
        classify(served, texts)
        classify(served, [])
        served.post("/a-secret-path")
        page = served.get("/metrics").text

    def values(name, label):
        return {s.labels[label]: s.value for s in samples(page) if s.name == f"emoray_{name}"}

    def ask(names, rows):
        return [model.member(name).logits([texts[row] for row in rows]) for name in names]

    asked = model.cascade.run(len(texts), ask).asked
    stages = [*map(str, range(1, len(asked))), "full"]
    assert values("batch_texts_sum", "stage") == dict(zip(stages, asked, strict=True))
    answered = -np.diff([*asked, 0])
    assert values("answered_texts_total", "stage") == dict(zip(stages, answered, strict=True))
    assert values("queued_texts", "stage") == dict.fromkeys(stages, 0)
    predicted = model.predict(texts)
    assert values("predicted_labels_total", "label") == {n: predicted.count(n) for n in predicted}
    assert values("request_seconds_count", "status") == {"200": 1, "422": 1, "404": 1}
    assert "secret" not in page


def test_the_metrics_of_several_ingresses_make_one_page():
    replicas, label = [Metrics("model", name) for name in "ab"], 'odd "label"\n'
    for metrics in replicas:
        metrics.count([{"labels": [label], "confidence": 1.0}])
    page = metrics_page(metrics.collect() for metrics in replicas).decode()
    assert page.count("# TYPE emoray_predicted_labels_total") == 1
    assert [sample.labels for sample in samples(page) if "label" in sample.labels] == [
        {"model": "model", "replica": name, "label": label} for name in "ab"
    ]
