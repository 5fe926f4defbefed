"""docs/graphs.md says what the graphs do."""

import json
import re
import subprocess
import sys

import pytest

from tests.support.paths import EXAMPLES_CONFIG, REPOSITORY

MANUAL = (REPOSITORY / "docs" / "graphs.md").read_text(encoding="utf-8")
GRAPHS = list(json.loads(EXAMPLES_CONFIG.read_text())["graphs"])
PRINT_EDGES = """
import json, runpy
edges = {}
for name, entry in json.load(open("langgraph.json"))["graphs"].items():
    file, variable = entry["path"].split(":")
    edges[name] = [edge[:2] for edge in runpy.run_path(file)[variable].get_graph().edges]
print(json.dumps(edges))
"""


@pytest.fixture(scope="module")
def fresh_examples(module_serve):
    """The conversations use up sample records, so they cannot share a server."""
    return module_serve(EXAMPLES_CONFIG)


@pytest.fixture(scope="module")
def edges():
    """Imported in a process of their own, since names such as `common` would linger in this one."""
    command = [sys.executable, "-c", PRINT_EDGES]
    return json.loads(subprocess.check_output(command, cwd=EXAMPLES_CONFIG.parent, timeout=60))


def section(graph):
    return MANUAL.split(f"\n## {graph}\n")[1].split("\n## ")[0]


@pytest.mark.parametrize("graph", GRAPHS)
def test_the_conversation_goes_as_shown(fresh_examples, graph):
    steps = re.findall(r"^(curl [^`]*?')\n(?:# ([^\n]*))?", section(graph), re.MULTILINE)
    assert steps
    for command, expected in steps:
        command = command.replace("localhost:8123", f"--fail-with-body --noproxy '*' {fresh_examples.url}")
        output = subprocess.run(command, shell=True, capture_output=True, encoding="utf-8", timeout=60)
        assert output.returncode == 0 and expected in output.stdout, output.stdout


@pytest.mark.parametrize("graph", GRAPHS)
def test_the_picture_has_the_graphs_edges(edges, graph):
    picture = section(graph).split("```")[1].replace("START", "__start__").replace("END", "__end__")
    arrows = re.findall(r"(\S+) -\.?-> (.*)", picture)
    drawn = {(source, target) for source, targets in arrows for target in targets.split(" & ")}
    assert drawn == set(map(tuple, edges[graph]))
