"""A user's first hour, on real Ray: train, interrupt, resume, predict, evaluate and serve."""

import json
import os
import re
import shutil
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
import httpx2
import numpy as np
import pytest

import emoray
from tests import tiny
from tests.commands import command, family, invoke, open_ports, running, survivors, wait_until

TEXTS = ["i am so happy today", "the train was late and we feel livid", "lonely", "ünknown 😀"]


@pytest.fixture(scope="module")
def trained(tmp_path_factory, base_model):
    """A run that was interrupted and run again. Where strace is installed, it watched."""
    root = tmp_path_factory.mktemp("first-hour")
    config = root / "run.json"
    members = [
        {"name": "slow", "model": base_model("roberta"), "epochs": 150, "patience": None},
        "linear",
    ]
    settings = {"preset": "balanced", "combiner": "credibility", "student": False}
    config.write_text(
        json.dumps(settings | {"training": {"checkpoint_seconds": 0.5}, "members": members})
    )
    out, log, home = root / "run", root / "errors.txt", root / "home"
    home.mkdir()
    train = command("train", tiny.write_csv(root / "data.csv"), "--out", out, "--config", config)
    seen = {"out": out, "home": home, "data": root / "data.csv", "calls": root / "calls.txt"}
    (temporary := root / "tmp").mkdir()
    environment = os.environ | {"HOME": str(home), "TMPDIR": str(temporary)}
    environment.pop("TORCHINDUCTOR_CACHE_DIR", None)

    def has_checkpoint():
        lists = out.glob(".work/checkpoints/slow-*/*snapshot.json")
        return any("checkpoint_dir_name" in file.read_text() for file in lists)

    with running(train, log, env=environment) as process:
        # Held at its first checkpoint, so that the other member finishes first on any machine.
        wait_until(has_checkpoint, process, log)
        held = [p for p in family(process) if "RayTrainWorker" in " ".join(p.cmdline())]
        held = [p for p in held if "slow-" in p.cwd()]
        wait_until(lambda: "slow: training" in log.read_text(), process, log)
        held[0].suspend()
        wait_until(lambda: "linear: done" in log.read_text(), process, log)
        seen["open ports"], everyone = open_ports(process), family(process)
        seen["ray folders"] = ray_folders(everyone)
        held[0].resume()
        os.killpg(process.pid, signal.SIGINT)
        seen["interrupted"] = process.wait(60), log.read_text(), survivors(everyone)
    assert not (out / "model").exists()
    seen["temporary files"] = [*temporary.iterdir(), *filter(Path.exists, seen["ray folders"])]

    watch = ["strace", "-f", "--seccomp-bpf", "-e", "trace=connect,sendto", "-o", seen["calls"]]
    arguments = watch + train if shutil.which("strace") else train
    seen["resumed"] = subprocess.run(
        arguments, capture_output=True, text=True, env=environment, timeout=400
    )
    assert seen["resumed"].returncode == 0, seen["resumed"].stderr
    seen["temporary files"] += temporary.iterdir()
    return seen


def ray_folders(processes):
    words = " ".join(word for process in processes for word in process.cmdline())
    folders = {Path(name) for name in re.findall(r"/tmp/emoray\w+", words)}
    assert folders
    return folders


def test_no_temporary_file_outlasts_ctrl_c_or_a_good_end(trained):
    assert trained["temporary files"] == []


def test_ctrl_c_ends_everything_quietly(trained):
    status, errors, left = trained["interrupted"]
    assert (status, left) == (130, [])
    assert "Traceback" not in errors


def test_the_same_command_resumes_and_keeps_finished_members(trained):
    errors = trained["resumed"].stderr
    assert "Resuming slow." in errors
    assert "linear: reused" in errors
    assert int(re.search(r"slow: training, step (\d+)", errors)[1]) > 1
    assert not (trained["out"] / ".work").exists()


def test_scores_are_printed_and_rays_chatter_is_logged(trained):
    for name in ("slow", "linear", "credibility"):
        assert re.search(rf"^{name} .* \d+\.\d", trained["resumed"].stdout, re.MULTILINE)
    assert "Ray" not in trained["resumed"].stderr
    assert "Ray" in (trained["out"] / "logs" / "ray.log").read_text()
    assert list((trained["out"] / "logs" / "tensorboard" / "slow").iterdir())


def test_training_listens_on_loopback_and_leaves_the_home_folder_alone(trained):
    assert trained["open ports"] == []
    assert not (trained["home"] / ".ray").exists()


def test_training_contacts_no_other_host(trained):
    if not trained["calls"].exists():
        pytest.skip("needs strace")
    calls = trained["calls"].read_text()
    addresses = set(re.findall(r'(?:inet_addr\(|AF_INET6, )"([^"]+)"', calls))
    assert "127.0.0.1" in {address.removeprefix("::ffff:") for address in addresses}
    assert addresses <= {"127.0.0.1", "::ffff:127.0.0.1", "::1"}
    assert "htons(53)" not in calls


def scores_of(predictions, labels):
    return [[prediction["scores"][label] for label in labels] for prediction in predictions]


def test_python_the_command_line_and_http_agree(trained, tmp_path):
    model, log = emoray.load(trained["out"]), tmp_path / "errors.txt"
    expected = model.predict_proba(TEXTS)
    assert model.predict(TEXTS[:3]) == ["joy", "anger", "sadness"]
    lines = invoke("predict", trained["out"], *TEXTS, "--json").stdout.splitlines()
    np.testing.assert_allclose(scores_of(map(json.loads, lines), model.labels), expected, atol=1e-4)

    serve = command("serve", trained["out"], "--port", 0)
    # A proxy that is not there, as no call between replicas may go through one.
    environment = os.environ | {"EMORAY_API_KEY": "sesame", "http_proxy": "http://127.0.0.1:1"}
    (temporary := tmp_path / "tmp").mkdir()
    environment["TMPDIR"] = str(temporary)
    environment.pop("TORCHINDUCTOR_CACHE_DIR", None)
    with running(serve, log, env=environment) as process:
        url = wait_until(lambda: re.search(r"http://\S+classify", log.read_text()), process, log)[0]

        def post(texts, key="sesame", **more):
            headers = {"Authorization": f"Bearer {key}"}
            body = {"texts": texts, **more}
            return httpx2.post(url, json=body, headers=headers, timeout=60, trust_env=False)

        def has_a_queue():
            metrics, key = url.replace("v1/classify", "metrics"), {"Authorization": "Bearer sesame"}
            page = httpx2.get(metrics, headers=key, timeout=60, trust_env=False).text
            return re.search(r"emoray_queued_texts\S+ [1-9]", page)

        with ThreadPoolExecutor(16) as clients:
            replies = list(clients.map(lambda text: post([text]).json(), TEXTS * 8))
        answers = [reply["predictions"][0] for reply in replies]
        np.testing.assert_allclose(
            scores_of(answers, model.labels), np.tile(expected, (8, 1)), atol=1e-4
        )
        assert {reply["model"] for reply in replies} == {model.manifest.id}
        explained = post(TEXTS, explain=True).json()["predictions"]
        assert [vote["name"] for vote in explained[0]["members"]] == ["slow", "linear"]
        assert post(TEXTS, key="guess").status_code == 401

        everyone = family(process)
        titles = " ".join(" ".join(each.cmdline()) for each in everyone)
        assert "member-slow" in titles and "member-linear" in titles
        # Ray gives each replica one port on every interface, which its token must guard.
        for _, port in open_ports(process):
            with grpc.insecure_channel(f"127.0.0.1:{port}") as channel:
                with pytest.raises(grpc.RpcError) as refusal:
                    channel.unary_unary("/ray.serve.ASGIService/HandleRequest")(b"", timeout=20)
                assert refusal.value.code() == grpc.StatusCode.UNAUTHENTICATED

        with ThreadPoolExecutor(1) as client:
            long = [f"{number} {TEXTS[1] * 20}" for number in range(300)]
            unfinished = client.submit(post, long)
            wait_until(lambda: unfinished.done() or has_a_queue(), process, log)
            process.terminate()
            assert len(unfinished.result().json()["predictions"]) == len(long)
        assert (process.wait(30), survivors(everyone)) == (0, [])
    assert "Traceback" not in log.read_text()
    assert not list(temporary.iterdir())


def test_evaluate_scores_what_predict_gives(trained):
    from sklearn.metrics import f1_score

    texts, labels = zip(*tiny.rows(300), strict=True)
    predicted = emoray.load(trained["out"]).predict(texts)
    printed = json.loads(invoke("evaluate", trained["out"], trained["data"], "--json").stdout)
    expected = f1_score([own[0] for own in labels], predicted, average="macro")
    assert printed["scores"]["macro-f1"]["value"] == pytest.approx(expected)
