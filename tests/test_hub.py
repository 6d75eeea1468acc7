"""Models and data sets from a stand-in for the hub on loopback, which answers, fails or stalls."""

import hashlib
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import datasets
import huggingface_hub
import pytest
import torch
from huggingface_hub import constants

import emoray
from emoray import hub as hub_module
from emoray.data.options import ReadOptions
from emoray.data.sources import open_source
from emoray.errors import UserError
from emoray.networks.base_model import find_base_model
from emoray.training.classifier import open_classifier
from tests import tiny
from tests.commands import invoke
from tests.local_cluster import free_port

MODEL, DATA, COMMIT = "acme/tiny", "acme/moods", "a" * 40
OUTAGES = ("offline", "closed", "stalled", "502", "proxy-closed", "proxy-407", "proxy-mistyped")


class Handler(BaseHTTPRequestHandler):
    def answer(self):
        hub = self.server
        hub.asked.append(self.path)
        if hub.outage == "stalled":
            hub.ended.wait()
            return
        revision, _, name = self.path.partition(f"/{MODEL}/resolve/")[2].partition("/")
        file = hub.files / name
        found = revision in ("main", "v1", COMMIT) and file.is_file()
        content = file.read_bytes() if found else b""
        self.send_response(int(hub.outage[-3:]) if hub.outage else 200 if found else 404)
        if not found and not hub.outage:
            self.send_header("X-Error-Code", "EntryNotFound")
        self.send_header("X-Repo-Commit", COMMIT)
        self.send_header("ETag", hashlib.sha256(content).hexdigest())
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content if self.command == "GET" else b"")

    do_HEAD = do_GET = do_CONNECT = answer

    def log_message(self, *_):
        pass


class Hub(ThreadingHTTPServer):
    def __init__(self, files, patch):
        super().__init__(("127.0.0.1", 0), Handler)
        self.files, self.patch, self.ended = files, patch, threading.Event()
        self.asked, self.outage = [], None
        self.move_to(f"http://127.0.0.1:{self.server_port}")

    def move_to(self, address):
        self.patch.setattr(constants, "ENDPOINT", address)
        template = address + "/{repo_id}/resolve/{revision}/{filename}"
        self.patch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        self.patch.setattr(datasets.config, "HF_ENDPOINT", address)
        # `transformers` keeps one client, which knows the address that it was made with.
        self.patch.setattr("transformers.utils.hub._hf_api", None)
        huggingface_hub.close_session()

    def fail(self, outage):
        """Give the words that a refusal must hold."""
        self.asked, self.outage = [], outage
        closed = f"127.0.0.1:{free_port()}"
        if outage == "offline":
            self.patch.setattr(constants, "HF_HUB_OFFLINE", True)
            return "HF_HUB_OFFLINE"
        if outage == "stalled":
            self.patch.setattr(hub_module, "_SECONDS_TO_ANSWER", 0.2)
        if outage.startswith("proxy"):
            proxies = {"closed": f"http://{closed}", "407": constants.ENDPOINT}
            self.patch.setenv("HTTPS_PROXY", proxies.get(outage[6:], f"htp://{closed}"))
        if outage.startswith(("proxy", "closed")):
            self.move_to(f"https://{closed}")
        return "cannot be reached.*HTTPS_PROXY"


@pytest.fixture
def hub(base_model, monkeypatch, tmp_path):
    for name in ("http", "https", "all", "no"):
        monkeypatch.delenv(f"{name}_proxy", raising=False)
        monkeypatch.delenv(f"{name}_proxy".upper(), raising=False)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
    monkeypatch.setattr(constants, "HF_HUB_ETAG_TIMEOUT", 10**9)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "data-cache")
    monkeypatch.setattr(hub_module, "_last_failure", {})
    monkeypatch.chdir(tmp_path)
    with Hub(Path(base_model()).copy(tmp_path / "files"), monkeypatch) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.ended.set()
        server.shutdown()
    huggingface_hub.close_session()


def open_model():
    return open_classifier(tiny.job(MODEL), torch.float32)[0]


def snapshot():
    return Path(constants.HF_HUB_CACHE, "models--acme--tiny", "snapshots", COMMIT)


@pytest.mark.parametrize("outage", OUTAGES)
def test_with_an_empty_cache_the_cause_is_named_after_one_request(outage, hub):
    words = hub.fail(outage)
    with pytest.raises(UserError, match=f"{MODEL}.*not in the cache.*{words}"):
        find_base_model(MODEL)
    with pytest.raises(UserError, match=f"{DATA}.*not in the cache.*{words}"):
        open_source(DATA, ReadOptions())
    assert len(hub.asked) <= (outage != "offline")
    assert not datasets.config.HF_HUB_OFFLINE


@pytest.mark.parametrize("outage", OUTAGES)
def test_a_cached_model_is_used_after_one_request(outage, hub):
    downloaded = open_model().state_dict()
    hub.fail(outage)
    torch.testing.assert_close(open_model().state_dict(), downloaded)
    assert len(hub.asked) <= (outage != "offline")


@pytest.mark.parametrize("outage", ["offline", "proxy-407"])
def test_a_cached_data_set_is_used(outage, hub, tmp_path):
    # The folder that `datasets` leaves after a download.
    tiny.write_csv(tmp_path / "rows.csv", 20)
    built = datasets.load_dataset("csv", data_files="rows.csv", cache_dir=str(tmp_path / "built"))
    folder = Path(built["train"].cache_files[0]["filename"]).parent
    cached = shutil.copytree(folder, tmp_path / "data-cache/acme___moods/default/0.0.0" / COMMIT)
    (cached / "csv-train.arrow").rename(cached / "moods-train.arrow")
    hub.fail(outage)
    assert list(open_source(DATA, ReadOptions()).splits) == ["train"]
    assert len(hub.asked) <= 1


@pytest.mark.parametrize("lost", ["model.safetensors", "tokenizer.json", "token*"])
def test_a_partial_cache_names_the_variable(lost, hub):
    open_model()
    for file in snapshot().glob(lost):
        file.unlink()
    hub.fail("offline")
    with pytest.raises(UserError, match=r"not in the cache.*HF_HUB_OFFLINE"):
        open_model()


def test_a_missing_shard_is_noticed_before_training(hub):
    find_base_model(MODEL)
    index = '{"weight_map": {"a": "1.safetensors", "b": "2.safetensors"}}'
    (snapshot() / "model.safetensors.index.json").write_text(index)
    (snapshot() / "1.safetensors").touch()
    hub.fail("offline")
    with pytest.raises(UserError, match="weights are not in the cache"):
        find_base_model(MODEL)
    (snapshot() / "2.safetensors").touch()
    assert find_base_model(MODEL).revision == COMMIT


def test_what_the_hub_lacks_is_refused_before_training(hub):
    with pytest.raises(UserError, match="Check the id"):
        find_base_model("acme/other")
    (hub.files / "model.safetensors").rename(hub.files / "model.onnx")
    with pytest.raises(UserError, match="no PyTorch weights"):
        find_base_model(MODEL)


def test_a_hub_that_is_back_is_asked_again(hub, monkeypatch):
    hub.fail("502")
    with pytest.raises(UserError, match="HTTP 502"):
        find_base_model(MODEL)
    hub.outage = None
    monkeypatch.setattr(hub_module, "_SECONDS_TO_REMEMBER", 0)
    assert find_base_model(MODEL).revision == COMMIT


def test_a_mirror_that_refuses_one_model_is_asked_for_the_next(hub):
    hub.fail("403")
    with pytest.raises(UserError, match=r"HTTP 403.*Check the id"):
        find_base_model("acme/other")
    hub.outage = None
    assert find_base_model(MODEL).revision == COMMIT


RELEASED = Path(__file__).parent / "model/released/format-1"


@pytest.mark.parametrize("inside", ["", "model"])
def test_a_model_comes_from_the_hub_with_nothing_else_and_then_from_the_cache(hub, inside):
    shutil.copytree(RELEASED / "model", hub.files / inside, dirs_exist_ok=True)
    (hub.files / inside / "modeling.py").write_text("raise SystemExit")
    texts = ["so happy", "livid today"]
    expected = emoray.load(RELEASED).classify(texts, full=True)
    assert emoray.load(MODEL, revision="v1").classify(texts, full=True) == expected
    assert not any(path.endswith(".py") for path in hub.asked)
    assert {path.split("/")[4] for path in hub.asked if "members" in path} == {COMMIT}
    hub.fail("closed")
    assert emoray.load(f"hf://{MODEL}@v1").classify(texts, full=True) == expected
    assert "so happy" in invoke("predict", MODEL, "so happy", "--revision", COMMIT).stdout


def test_what_is_no_model_on_the_hub_is_named(hub):
    with pytest.raises(UserError, match="no emoray model there at v2"):
        emoray.load(MODEL, revision="v2")
    with pytest.raises(UserError, match="has no revision"):
        emoray.load(RELEASED, revision="v1")


@pytest.mark.parametrize("path", ["runs/frist", "experimnets/first"])
def test_a_mistyped_folder_is_not_looked_for_on_the_hub(hub, path):
    Path("experiments").mkdir()
    with pytest.raises(UserError, match="There is no model in"):
        emoray.load(path)
    assert hub.asked == []
