import json
import socket

import pytest
from fastapi.testclient import TestClient

from emoray.errors import UserError
from emoray.serving.http import Unavailable, build_api
from emoray.serving.schemas import MOST_BODY_BYTES, MOST_CHARACTERS, MOST_TEXTS
from emoray.serving.settings import Endpoint, check_endpoint

JSON = {"Content-Type": "application/json"}


def client(api_key=None):
    async def classify(texts, explain):
        if texts == ["busy"]:
            raise Unavailable("Try again.")
        return [{"labels": [text], "scores": {text: 1.0}} for text in texts]

    return TestClient(build_api("abc", classify, api_key))


def test_a_reply_has_the_models_id_and_a_prediction_for_each_text():
    reply = client().post("/v1/classify", json={"texts": ["é", "b"]}).json()
    assert reply["model"] == "abc"
    assert [prediction["labels"] for prediction in reply["predictions"]] == [["é"], ["b"]]
    assert "/v1/classify" in client().get("/openapi.json").json()["paths"]


BAD_BODIES = {
    "cut short": ('{"texts": ["secret"', 422),
    "not UTF-8": (b'{"texts": ["secret\xff"]}', 400),
    "no list": ('{"texts": "secret"}', 422),
    "empty list": ('{"texts": []}', 422),
    "a number": ('{"texts": ["secret", 1]}', 422),
    "blank": ('{"texts": ["secret", " "]}', 422),
    "NUL": (r'{"texts": ["secret\u0000"]}', 422),
    "lone surrogate": (r'{"texts": ["secret\ud800"]}', 422),
    "unknown field": ('{"texts": ["a"], "secret": 1}', 422),
    "too many": (json.dumps({"texts": ["secret"] * (MOST_TEXTS + 1)}), 422),
    "too long": (json.dumps({"texts": ["secret" + "a" * MOST_CHARACTERS]}), 422),
    "too large": ("secret" + " " * MOST_BODY_BYTES, 413),
}


@pytest.mark.parametrize("case", BAD_BODIES)
def test_a_bad_body_gets_an_error_that_does_not_repeat_it(case):
    body, status = BAD_BODIES[case]
    reply = client().post("/v1/classify", content=body, headers=JSON)
    assert (reply.status_code, list(reply.json())) == (status, ["error"])
    assert "secret" not in reply.text


def test_overload_says_when_to_try_again():
    reply = client().post("/v1/classify", json={"texts": ["busy"]})
    assert (reply.status_code, reply.headers["Retry-After"]) == (503, "1")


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
def test_the_key_guards_all_but_health(header, status):
    guarded, headers = client("key"), {"Authorization": header}
    assert (
        guarded.post("/v1/classify", json={"texts": ["a"]}, headers=headers).status_code == status
    )
    assert guarded.get("/openapi.json", headers=headers).status_code == status
    assert guarded.get("/health").status_code == 200


def test_an_address_beyond_loopback_needs_a_key(monkeypatch):
    monkeypatch.setenv("EMORAY_API_KEY", "")
    with pytest.raises(UserError, match="EMORAY_API_KEY"):
        check_endpoint(Endpoint("0.0.0.0", 0, False), allow_open=False)
    assert check_endpoint(Endpoint("localhost", 0, False), allow_open=False).port > 0


def test_a_port_in_use_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(UserError, match="--port"):
        check_endpoint(Endpoint("127.0.0.1", taken.getsockname()[1], False), allow_open=False)
