"""`waypost init`, `graph` and `check`."""

import json
import subprocess
import sys
from importlib.metadata import version

import pytest

from tests.support.paths import EXAMPLES_CONFIG, PROJECTS
from tests.support.server import WAYPOST, clean_environment
from waypost.cli.scaffold import create_project

FORMS = PROJECTS / "forms" / "langgraph.json"
EXAMPLES = json.loads(EXAMPLES_CONFIG.read_text(encoding="utf-8"))


def waypost(*args, cwd):
    return subprocess.run([*WAYPOST, *args], cwd=cwd, env=clean_environment(), capture_output=True, text=True)


def test_a_new_project_serves_as_it_is(serve, tmp_path):
    assert waypost("init", "my app", "--example", "assistant", cwd=tmp_path).returncode == 0

    server = serve(tmp_path / "my app" / "langgraph.json")

    assert [found["graph_id"] for found in server.sdk.assistants.search()] == ["assistant"]
    question = {"messages": [{"role": "user", "content": "What is 12 * 12?"}]}
    assert "144" in server.sdk.runs.wait(None, "assistant", input=question)["messages"][-1]["content"]


def test_every_example_is_copied_with_all_that_it_needs(tmp_path):
    # One interpreter, as importing LangGraph takes seconds; each project's modules are forgotten after it.
    script = """
import sys
from pathlib import Path
from waypost.runtime.check import check_project
from waypost.runtime.project import load_project

search_path = list(sys.path)
for folder in Path().iterdir():
    project = load_project(folder)
    print(folder, check_project(project), len(project.config.reviews))
    sys.path[:] = search_path
    for name, module in list(sys.modules.items()):
        if project.owns(str(vars(module).get("__file__"))):
            del sys.modules[name]
"""
    for example in EXAMPLES["graphs"]:
        create_project(tmp_path / example, example)

    output = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, env=clean_environment())

    ruled = [rule["graph"] for rule in EXAMPLES.get("reviews", [])]
    assert set(output.decode().splitlines()) == {
        f"{name} [] {ruled.count(name)}" for name in EXAMPLES["graphs"]
    }
    assert not (tmp_path / "assistant" / "cancellation").exists()


@pytest.mark.parametrize(("beside", "key"), [("GRAPHS_MODEL=openai:any", "mine"), ("OTHER=1", "None")])
def test_the_examples_take_a_dotenv_only_if_it_is_meant_for_them(tmp_path, beside, key):
    (tmp_path / ".env").write_text(f"OPENAI_API_KEY=mine\n{beside}\n")
    script = """
import os
from waypost.runtime.project import load_project

load_project(None)
print(os.environ.get("OPENAI_API_KEY"), end="")
"""
    assert (
        subprocess.check_output(
            [sys.executable, "-c", script], cwd=tmp_path, env=clean_environment(), text=True
        )
        == key
    )


def test_init_overwrites_nothing(tmp_path):
    (tmp_path / "langgraph.json").write_text("mine")

    result = waypost("init", cwd=tmp_path)

    assert result.returncode != 0
    assert "langgraph.json already exists" in result.stderr
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"langgraph.json": "mine"}


def test_init_keeps_an_env_file(tmp_path):
    (tmp_path / ".env").write_text("KEY=mine")

    create_project(tmp_path, "assistant")

    assert (tmp_path / ".env").read_text() == "KEY=mine"


def test_init_lists_the_examples_for_an_unknown_one(tmp_path):
    result = waypost("init", "--example", "nope", cwd=tmp_path)

    assert result.returncode != 0
    assert "cancellation" in result.stderr


def test_graph_prints_mermaid_also_for_a_factory(tmp_path):
    result = waypost("graph", "async_manager", "--config", FORMS, cwd=tmp_path)

    assert "graph TD" in result.stdout, result.stderr
    assert "__start__ --> reply" in result.stdout


def test_graph_suggests_the_nearest_name(tmp_path):
    result = waypost("graph", "asistant", cwd=tmp_path)

    assert result.returncode != 0
    assert "Did you mean `assistant`?" in result.stderr


def test_check_passes_a_sound_project(tmp_path):
    result = waypost("check", "--config", FORMS, cwd=tmp_path)

    assert result.returncode == 0, result.stdout + result.stderr


@pytest.fixture(scope="module")
def check_of_broken_project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("broken")
    files = {
        "typo.py": "x = 1\ndef graph(:\n",
        "needs.py": "import not_installed_anywhere\n",
        "exits.py": "import sys\nsys.exit('no key')\n",
        "some.py": """from langgraph.graph import START, MessagesState, StateGraph
number = 5
no_entry = StateGraph(MessagesState).add_node("a", lambda state: None)
def failing():
    raise RuntimeError("no model")
def greedy(a, b): ...
class State(MessagesState): ...
class Managed:
    def __enter__(self):
        return sound({})
    def __exit__(self, *error): ...
def per_user(runtime):
    return sound(runtime.ensure_user())
def sound(config):
    return StateGraph(MessagesState).add_node("approve", lambda state: None).add_edge(START, "approve")
""",
    }
    graphs = {name: f"./some.py:{name}" for name in ("number", "no_entry", "failing", "greedy", "absent")}
    graphs |= {name: f"./{name}.py:graph" for name in ("typo", "needs", "exits", "gone")}
    graphs |= {"nameless": "./some.py", "sound": "./some.py:sound", "per_user": "./some.py:per_user"}
    graphs |= {"state": "./some.py:State", "managed": "./some.py:Managed"}
    rules = [
        {"graph": "sound", "node": "approve"},
        {"graph": "sound", "node": "aprove"},
        {"graph": "sond"},
        {"graph": "sound", "node": "approve"},
    ]
    config = {"graphs": graphs, "reviews": rules, "env": ".env", "auth": {"path": "./auth.py:auth"}}
    for name, text in (files | {"langgraph.json": json.dumps(config)}).items():
        (folder / name).write_text(text)
    result = waypost("check", cwd=folder)
    assert result.returncode != 0
    return result.stdout + result.stderr


@pytest.mark.parametrize(
    "problem",
    [
        "`typo`: typo.py, line 2: SyntaxError",
        "`needs`: needs.py, line 1: ModuleNotFoundError: No module named 'not_installed_anywhere'. Install",
        "`exits`: exits.py, line 2: SystemExit: no key",
        "`gone`: There is no Python file ./gone.py",
        "`absent`: ./some.py defines no `absent`",
        "`nameless`: `./some.py` must look like `./file.py:name`",
        "`number`: ./some.py:number: TypeError: expected a graph",
        "`state`: ./some.py:State: TypeError: expected a graph, a StateGraph or a function that returns one, "
        "but got the class `State`",
        "`no_entry`: ./some.py:no_entry: ValueError: Graph must have an entrypoint",
        "`failing`: some.py, line 5: RuntimeError: no model",
        "nothing fills `b`",
        "`reviews[1]`: graph `sound` has no node `aprove`. Did you mean `approve`?",
        "`reviews[2]`: there is no graph `sond`",
        "`reviews[3]`: an earlier rule has the same graph and node",
        "`auth.path`: There is no Python file ./auth.py",
    ],
)
def test_check_reports_every_problem_with_its_place(check_of_broken_project, problem):
    assert problem in check_of_broken_project


def test_check_does_not_blame_what_is_sound(check_of_broken_project):
    for blame in ("reviews[0]", "per_user", "managed", "Traceback"):
        assert blame not in check_of_broken_project


@pytest.mark.parametrize("command", [("keys", "list"), ("audit", "erase", "order-1")])
def test_a_command_in_the_wrong_folder_does_not_take_a_new_database_for_the_servers(tmp_path, command):
    refused = waypost(*command, cwd=tmp_path)
    assert refused.returncode == 1 and "There is no database in" in refused.stderr
    assert list(tmp_path.iterdir()) == []


def test_a_key_for_a_new_database_says_so(tmp_path):
    created = waypost("keys", "create", "shop", "--role", "client", cwd=tmp_path)
    assert created.stdout.startswith("wp_") and "creating a new database" in created.stderr


def test_the_version_is_printed(tmp_path):
    assert waypost("--version", cwd=tmp_path).stdout.startswith(f"waypost {version('waypost')}, langgraph ")
