"""serve/config.yaml, with its model in the bucket, behind serve/nginx.conf."""

import shutil
from contextlib import suppress

import httpx2
import pytest
import yaml
from playwright.sync_api import expect, sync_playwright

from tests import distilled
from tests.hosts.cluster import API_KEY
from tests.hosts.machines import ROOT, wait_until
from tests.hosts.proxy import URL, tls_proxy
from tests.hosts.runs import TEXTS
from tests.hosts.store import BUCKET
from tests.load import Load

pytestmark = pytest.mark.hosts
MODEL, MEMBER = f"s3://{BUCKET}/served", "member-bert"
LONG_TEXTS = [" ".join(TEXTS[start : start + 20]) for start in range(30)]


@pytest.fixture(scope="module")
def model(launched, base_model):
    config = {"student": False, "max_loss": 0}
    return distilled.train(distilled.dataset(), MODEL, base_model, config, members=[base_model()])[
        0
    ]


@pytest.fixture(scope="module")
def trust(launched, model, tmp_path_factory):
    """Deploys the model, and gives the context that trusts its proxy."""
    keys = "".join(f"{name.lower()} = {value}\n" for name, value in launched.store.keys.items())
    for machine in launched.workers:
        (machine.home / ".aws").mkdir()
        (machine.home / ".aws/credentials").write_text(f"[default]\n{keys}")
    with tls_proxy(launched.head, tmp_path_factory.mktemp("proxy")) as context:
        deploy(launched, context)
        yield context
    launched.run("serve shutdown --yes")
    for machine in launched.workers:
        shutil.rmtree(machine.home / ".aws")


def deploy(cluster, trust, **autoscaling):
    config = yaml.safe_load((ROOT / "serve/config.yaml").read_bytes())
    quickly = {"upscale_delay_s": 1, "downscale_delay_s": 5, "look_back_period_s": 11}
    args = {"model": MODEL, "autoscaling": {"max_replicas": 2} | quickly | autoscaling}
    config["applications"][0]["args"] |= args
    (cluster.project / "serve.yaml").write_text(yaml.safe_dump(config))
    cluster.run("serve deploy serve.yaml")

    def answers():
        with suppress(httpx2.TransportError):
            is_running = application(cluster)["status"] == "RUNNING"
            return is_running and httpx2.get(f"{URL}/health", verify=trust).is_success

    wait_until(answers, lambda: application(cluster))


def application(cluster):
    return cluster.ask("/api/serve/applications/")["applications"]["emoray"]


def wait_for_hosts(cluster, deployment, count):
    def hosts():
        replicas = application(cluster)["deployments"][deployment]["replicas"]
        return len({each["node_ip"] for each in replicas if each["state"] == "RUNNING"})

    wait_until(lambda: hosts() == count, lambda: application(cluster))


def test_its_pages_work_through_the_proxy(trust, model):
    assert httpx2.get(f"{URL}/info", verify=trust).status_code == 401
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page, asked = browser.new_page(ignore_https_errors=True), []
        page.on("request", lambda request: asked.append(request.url))
        page.goto(URL)
        page.get_by_label("API key").fill(API_KEY)
        page.get_by_label("Text").fill("so happy today")
        page.get_by_role("button", name="Classify").click()
        expect(page.locator("#answer")).to_have_text(model.predict(["so happy today"])[0])

        page.get_by_role("link", name="API docs").click()
        page.get_by_role("button", name="Show the docs").wait_for()
        page.get_by_label("API key").fill(API_KEY)
        page.get_by_role("button", name="Show the docs").click()
        page.get_by_text("/v1/classify").click()
        page.get_by_role("button", name="Try it out").click()
        page.get_by_role("button", name="Execute").click()
        expect(page.locator(".live-responses-table")).to_contain_text(model.manifest.id)
    assert [url for url in asked if not url.startswith(URL)] == []


@pytest.mark.xfail(reason="Serve may put the second replica on the host of the first")
def test_it_scales_onto_a_second_host_and_back(cluster, trust, model):
    wait_for_hosts(cluster, MEMBER, 1)
    with Load(URL, API_KEY, [model], LONG_TEXTS, texts_per_request=30, trust=trust) as load:
        wait_for_hosts(cluster, MEMBER, 2)
        load.wait_for(model.manifest.id, 20)
    with Load(URL, API_KEY, [model], TEXTS, clients=1, trust=trust) as light:
        wait_for_hosts(cluster, MEMBER, 1)
        light.wait_for(model.manifest.id, 20)
    assert {*load.outcomes, *light.outcomes} == {model.manifest.id}, (load.outcomes, light.outcomes)


def test_it_outlives_a_host_and_gives_no_wrong_answer(cluster, trust, model):
    deploy(cluster, trust, min_replicas=2)
    for deployment in "ingress", MEMBER:
        wait_for_hosts(cluster, deployment, 2)
    right, host, clients = model.manifest.id, cluster.workers[0], 4
    with Load(URL, API_KEY, [model], TEXTS, clients, trust=trust) as load:
        load.wait_for(right, 50)
        host.switch_off()
        wait_until(lambda: host.address not in cluster.living())
        load.wait_for(right, 200)
    cluster.restart(host)
    print(load.outcomes, load.slowest)
    assert not load.outcomes["wrong answer"]
    # A request may be lost with the ingress that holds it.
    assert load.outcomes.total() - load.outcomes[right] <= clients, load.outcomes
