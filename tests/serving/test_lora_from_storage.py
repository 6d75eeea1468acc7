import os
import re

import httpx2
import numpy as np
import pytest

import emoray
from tests import decoders, tiny
from tests.commands import command, running, wait_until
from tests.local_cluster import BUCKET, s3_server


@pytest.mark.slow
def test_a_lora_member_is_served_from_a_uri(without_ray, monkeypatch, tmp_path):
    members = [f"lora:{decoders.save_decoder(tmp_path / 'llama', 'llama')}", "linear"]
    out, log, texts = f"{BUCKET}/run", tmp_path / "log", ["so happy today", "livid"]
    with s3_server() as s3:
        for name, value in (s3 | {"XDG_CACHE_HOME": str(tmp_path)}).items():
            monkeypatch.setenv(name, value)
        data = tiny.dataset(multi_label=True)
        model = emoray.train(data, out, members=members, epochs=1, combiner="mean", quiet=True)
        with running(command("serve", out, "--port", 0), log, env=os.environ) as server:
            url = wait_until(lambda: re.search(r"http://\S+classify", log.read_text()), server, log)
            body = {"texts": texts, "explain": True}
            reply = httpx2.post(url[0], json=body, timeout=60, trust_env=False).json()
            server.terminate()
            assert server.wait(30) == 0
    assert [vote["name"] for vote in reply["predictions"][0]["members"]] == ["llama", "linear"]
    served = [list(prediction["scores"].values()) for prediction in reply["predictions"]]
    np.testing.assert_allclose(served, model.predict_proba(texts), atol=1e-4)
