"""Real browsers on our pages, and the accessibility checker axe."""

import shutil
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.local_cluster import free_port

AXE = Path(sys.prefix, "node_modules/axe-core/axe.min.js")
PROGRAMS = {"chromium": ("chromium", "chromium-browser"), "firefox": ("firefox", "firefox-esr")}
BROWSERS = ["chromium", pytest.param("firefox", marks=pytest.mark.slow)]
WIDTHS = 390, 1280
expect.set_options(timeout=30_000)


@contextmanager
def launched(name, dark):
    """It can reach no host but this one."""
    if not (program := next(filter(None, map(shutil.which, PROGRAMS[name])), None)):
        pytest.skip(f"{name} is not installed")
    with sync_playwright() as playwright:
        if name == "chromium":
            no_lookups = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
            browser = playwright.chromium.launch(executable_path=program, args=[no_lookups])
        else:
            settings = {
                "network.dns.disabled": True,
                "network.proxy.type": 1,
                "network.proxy.socks": "127.0.0.1",
                "network.proxy.socks_port": free_port(),
                "layout.css.prefers-color-scheme.content-override": 0 if dark else 1,
            }
            browser = playwright.firefox.launch(
                channel="moz-firefox", executable_path=program, firefox_user_prefs=settings
            )
        with browser:
            yield browser.new_context(color_scheme="dark" if dark else "light")


def check_layout_and_access(page, dark):
    """At both widths, nothing sticks out of the page, and axe finds no fault."""
    assert page.evaluate("matchMedia('(prefers-color-scheme: dark)').matches") == dark
    for width in WIDTHS:
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        if AXE.exists():
            page.evaluate(AXE.read_text("utf-8") + "; null")
            faults = page.evaluate("axe.run({resultTypes: ['violations']})")["violations"]
            assert [(each["id"], each["nodes"][0]["html"]) for each in faults] == []
