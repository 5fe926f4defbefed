"""Runs the tests in js/, of the JavaScript SDK and its React hook, against a live server."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.server import clean_environment

JS = Path(__file__).with_name("js")


@pytest.fixture(scope="module")
def packages():
    if not (shutil.which("node") and shutil.which("npm")):
        give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        give_up("The JavaScript SDK's tests need Node 20 or newer, and npm, on PATH.")
    wanted, stamp = (JS / "package.json").read_text(), JS / "node_modules" / ".installed"
    if not stamp.exists() or stamp.read_text() != wanted:
        options = ["--no-package-lock", "--ignore-scripts", "--no-audit", "--no-fund"]
        subprocess.run(["npm", "install", *options], cwd=JS, check=True)
        stamp.write_text(wanted)


@pytest.mark.timeout(300)  # the first one may have to install the packages
@pytest.mark.parametrize("file", sorted(path.name for path in JS.glob("*.test.js")))
def test_in_node(packages, host, file, tmp_path):
    result = subprocess.run(
        ["node", "--test", "--test-reporter=spec", "--test-timeout=100000", file],
        cwd=JS,
        env=clean_environment({"SERVER_URL": host.url, "GATE_FOLDER": tmp_path}),
        capture_output=True,
        text=True,
    )

    assert result.returncode == 0, result.stdout + result.stderr
