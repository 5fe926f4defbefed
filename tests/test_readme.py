"""Follows the README as a newcomer would."""

import re
import subprocess
import sys

import pytest

from tests.support.paths import REPOSITORY
from tests.support.server import Server, clean_environment

README = (REPOSITORY / "README.md").read_text()


@pytest.fixture
def newcomer(tmp_path):
    # The harness puts `serve` first among the arguments, and the script adds its own.
    server = Server(
        tmp_path, command=("sh", "-c", 'exec "$0" "${2}" "${3}"', REPOSITORY / "scripts" / "serve")
    )
    yield server.start()
    server.close()


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", README, re.DOTALL)


def run(server, interpreter, code):
    code = code.replace("localhost:8123", f"localhost:{server.port}")
    return subprocess.check_output([interpreter, "-c", code], env=clean_environment(), text=True)


def test_the_walk_through_survives_a_kill(newcomer):
    _, start, answer = blocks("sh")
    question, result = (text.strip() for text in blocks("text"))
    assert "the bundled examples" in newcomer.log()
    assert question in run(newcomer, "sh", start)

    newcomer.kill()
    newcomer.start()
    assert result in run(newcomer, "sh", answer)
    assert "was answered by local" in run(newcomer, "sh", answer)

    (sdk_example,) = blocks("python")
    assert "42" in run(newcomer, sys.executable, sdk_example)
    assert "42" in run(newcomer, "sh", re.findall(r"Try: +(.*)", newcomer.log())[-1])


def test_every_link_in_the_docs_leads_somewhere():
    broken = []
    for page in [REPOSITORY / "README.md", *REPOSITORY.glob("docs/*.md")]:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            headings = (
                re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
                if anchor and target.exists()
                else []
            )
            anchors = {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}
            if not target.exists() or (anchor and anchor not in anchors):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []
