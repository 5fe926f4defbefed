"""Starts the machine's own Chromium, for the tests and for scripts/screenshot."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

NO_BROWSER = "There is no `chromium` on PATH. On Debian, .ci/browser installs it."
_QUIET = (
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
)


def chromium_path():
    return shutil.which("chromium") or shutil.which("chromium-browser")


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium_path(), args=_QUIET)
