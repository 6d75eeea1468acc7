"""Real browsers on our pages, and the accessibility checker axe."""

import os
import shutil
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.local_cluster import free_port

AXE = Path(sys.prefix, "node_modules/axe-core/axe.min.js")
expect.set_options(timeout=30_000)


def program(*names):
    found = next(filter(None, map(shutil.which, names)), None)
    return found or pytest.skip(f"{names[0]} is not installed")


@contextmanager
def chromium(dark):
    """It can reach no host but this one."""
    path = program("chromium", "chromium-browser")
    no_lookups = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=path, args=[no_lookups]) as browser,
    ):
        yield browser.new_page(color_scheme="dark" if dark else "light")


def firefox(dark):
    """Through Selenium, since Playwright drives only a build of its own."""
    os.environ |= {"SE_OFFLINE": "true", "SE_AVOID_STATS": "true"}
    from selenium import webdriver

    options = webdriver.FirefoxOptions()
    options.binary_location, options.enable_bidi = program("firefox-esr", "firefox"), True
    options.add_argument("--headless")
    # All but loopback goes to a proxy that is not there.
    for name, value in {
        "network.dns.disabled": True,
        "network.proxy.type": 1,
        "network.proxy.socks": "127.0.0.1",
        "network.proxy.socks_port": free_port(),
        "layout.css.prefers-color-scheme.content-override": 0 if dark else 1,
    }.items():
        options.set_preference(name, value)
    return webdriver.Firefox(options, webdriver.FirefoxService(program("geckodriver")))


def check_layout_and_access(page, dark):
    """At both widths, nothing sticks out of the page, and axe finds no fault."""
    in_chromium = hasattr(page, "evaluate")

    def value_of(script):
        return page.evaluate(script) if in_chromium else page.execute_script(f"return {script}")

    assert value_of("matchMedia('(prefers-color-scheme: dark)').matches") == dark
    for width in 390, 1280:
        size = {"width": width, "height": 800}
        if in_chromium:
            page.set_viewport_size(size)
        else:
            page.browsing_context.set_viewport(context=page.current_window_handle, viewport=size)
        assert value_of("document.documentElement.scrollWidth") <= value_of("innerWidth") == width
        if AXE.exists():
            checked = "return window.axe.run({resultTypes: ['violations']})"
            faults = value_of(f"(() => {{ {AXE.read_text('utf-8')}\n;{checked} }})()")["violations"]
            assert [(each["id"], each["nodes"][0]["html"]) for each in faults] == []
