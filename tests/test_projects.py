"""An existing LangGraph project runs unchanged, and a broken one says what is wrong."""

import json

import pytest

from tests.support.paths import PROJECTS
from tests.support.waiting import eventually
from waypost.domain.errors import StartupError
from waypost.runtime.project import read_project

GRAPHS = {"agent": "./agent.py:graph"}


@pytest.fixture(scope="module")
def forms(module_serve):
    return module_serve(PROJECTS / "forms" / "langgraph.json", env={"FORMS_REGION": "from-shell"})


def reply_of(server, graph_id, **options):
    thread_id = server.sdk.threads.create()["thread_id"]
    values = server.sdk.runs.wait(thread_id, graph_id, input={"replies": []}, **options)
    assert server.sdk.threads.get_state(thread_id)["values"] == values
    (reply,) = values["replies"]
    return reply


@pytest.mark.parametrize(
    "graph_id", ["compiled", "builder", "no_arguments", "returns_builder", "optional_argument"]
)
def test_graph_targets(forms, graph_id):
    assert reply_of(forms, graph_id) == graph_id


@pytest.mark.parametrize(
    "graph_id",
    ["sync_config", "async_config", "runtime_only", "runtime_and_config", "sync_manager", "async_manager"],
)
def test_a_factory_builds_the_graph_for_each_run(forms, graph_id):
    assert reply_of(forms, graph_id, context={"colour": "red", "other": 1}) == "red"
    assert reply_of(forms, graph_id, config={"configurable": {"colour": "blue"}}) == "blue"


def test_a_context_manager_is_closed_after_runs_and_reads(forms):
    reply_of(forms, "async_manager")

    def closed():
        keys = {row["key"] for row in forms.sql("SELECT key FROM store WHERE prefix = 'closed'")}
        assert keys >= {"threads.create_run", "threads.read"}

    eventually(closed)


def test_the_last_step_is_saved_while_its_factory_is_still_closing(forms):
    thread_id = forms.sdk.threads.create()["thread_id"]
    run = forms.sdk.runs.create(thread_id, "never_closes", input={"replies": []})
    last_step = "SELECT 1 FROM checkpoints WHERE thread_id = %s AND metadata -> 'step' = '1'"
    eventually(lambda: forms.sql(last_step, (thread_id,)))
    assert forms.sdk.runs.get(thread_id, run["run_id"])["status"] == "running"


def test_a_factory_cannot_hide_a_failed_run(forms):
    with pytest.raises(Exception, match="ZeroDivisionError"):
        reply_of(forms, "swallows_errors")


def test_a_slow_sync_factory_holds_up_no_other_run(forms, tmp_path):
    thread_id = forms.sdk.threads.create()["thread_id"]
    marker = tmp_path / "building"
    run = forms.sdk.runs.create(thread_id, "blocking", input={"replies": []}, context={"marker": str(marker)})
    eventually(marker.exists)

    forms.sdk.runs.wait(None, "unblocking", input={"replies": []})

    assert forms.sdk.runs.join(thread_id, run["run_id"]) == {"replies": [True]}


def test_a_sync_node_that_blocks_holds_up_no_other(forms):
    values = forms.sdk.runs.wait(None, "meeting", input={"arrived": []})
    assert sorted(values["arrived"]) == list(range(50))


def test_a_graphs_own_checkpointer_and_store_are_replaced(forms):
    thread_id = forms.sdk.threads.create()["thread_id"]
    forms.sdk.runs.wait(thread_id, "own_persistence", input={"replies": []})

    assert forms.sql("SELECT 1 FROM checkpoints WHERE thread_id = %s", [thread_id])
    assert forms.sql("SELECT value FROM store WHERE prefix = 'forms'") == [{"value": {"text": "kept"}}]


def test_the_store_has_the_configured_index_and_ttl(forms):
    assert reply_of(forms, "searches_store") == "rex"
    assert forms.sql("SELECT DISTINCT ttl_minutes FROM store WHERE prefix = 'pets'") == [{"ttl_minutes": 30}]


def test_a_cache_policy_takes_effect(forms):
    assert reply_of(forms, "cached") == reply_of(forms, "cached")


@pytest.mark.parametrize(
    ("graph_id", "module_name"),
    [
        ("package_named_graphs", "graphs.relative"),
        ("package_named_service", "service.api"),
        ("src_layout", "shop.graph"),
        ("dependency_folder", "billing"),
        ("named_like_a_library", "waypost_project.email"),
        ("relative_at_the_top", "waypost_project.top"),
    ],
)
def test_import_styles_and_the_module_names_that_checkpoints_hold(forms, graph_id, module_name):
    assert reply_of(forms, graph_id) == [graph_id, module_name]


def test_a_file_that_a_sibling_also_imports_runs_once(forms):
    assert reply_of(forms, "sibling_import") == ["sibling_import", reply_of(forms, "imported_by_sibling")]


def test_env_file_saved_on_windows_is_read_and_the_real_environment_wins(forms):
    assert reply_of(forms, "reads_env") == ["héllo wörld", "from-shell"]


def test_graphs_are_listed_with_their_descriptions(forms):
    listed = {found["graph_id"]: found["description"] for found in forms.sdk.assistants.search(limit=100)}

    assert listed["compiled"] == "Compiled ahead of time"
    assert "javascript" not in listed


def test_the_start_names_what_is_not_supported(forms):
    def warned():
        for subject in ("Generative UI", "JavaScript graphs", "http.cros"):
            assert subject in forms.log()

    eventually(warned)
    assert "python_version" not in forms.log()


def test_a_graph_that_fails_to_import_stops_the_start(serve, tmp_path):
    (tmp_path / "langgraph.json").write_text(json.dumps({"graphs": GRAPHS, "env": {"RETRIES": 3}}))
    (tmp_path / "agent.py").write_text("import settings")
    (tmp_path / "settings.py").write_text(
        "import os\nraise ValueError(os.environ['RETRIES'] + ' is too few')"
    )

    server = serve(tmp_path / "langgraph.json", wait=False)

    assert server.process.wait(60) != 0
    assert "Graph `agent`: settings.py, line 2: ValueError: 3 is too few" in server.log()
    assert "Traceback" not in server.log()


def test_a_config_that_is_not_json_stops_the_start(serve, tmp_path):
    (tmp_path / "langgraph.json").write_text('{\n  "graphs": {},\n}')

    server = serve(tmp_path / "langgraph.json", wait=False)

    assert server.process.wait(60) != 0
    assert "not valid JSON" in server.log()
    assert "Traceback" not in server.log()


def read(tmp_path, config, encoding="utf-8"):
    (tmp_path / "langgraph.json").write_text(json.dumps(config, ensure_ascii=False), encoding=encoding)
    return read_project(tmp_path).config


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"graphs": None}, "`graphs`: missing"),
        ({"graphs": {"agent": "./agent.ts:graph"}}, "names no Python graph"),
        ({"graphs": {"agent": 5}}, "`graphs.agent`: expected a JSON object"),
        ({"env": [".env"]}, "`env`: expected the path of a .env file"),
        ({"auth": {"paht": "./auth.py:auth"}}, "`auth.path`: missing"),
        ({"store": {"index": {"embed": "./embed.py:embed"}}}, "`store.index.dims`: missing"),
        ({"encryption": {"path": "./keys.py:hooks"}}, "`encryption` is not supported"),
        ({"checkpointer": {"path": "./saver.py:saver"}}, "`checkpointer.path` is not supported"),
        ({"store": {"path": "./store.py:store"}}, "`store.path` is not supported"),
        ({"review": [{"graph": "agent", "permission": "pay"}]}, "Did you mean `reviews`?"),
        ({"Auth": {"path": "./auth.py:auth"}}, "Did you mean `auth`?"),
        ({"reviews": [{"graph": "agent", "permision": "pay"}]}, "`reviews[0].permision`: unknown key"),
        ({"reviews": [{"graph": "agent", "on_expiry": {"resume": False}}]}, "needs `expires_in`"),
        ({"reviews": [{"graph": "agent", "expires_in": 5, "on_expiry": {}}]}, "on_expiry.resume`: missing"),
    ],
)
def test_a_bad_config_is_refused_by_file_and_key(tmp_path, keys, message):
    with pytest.raises(StartupError) as refusal:
        read(tmp_path, {"graphs": GRAPHS} | keys)

    assert message in refusal.value.message
    assert refusal.value.message.startswith(str(tmp_path / "langgraph.json"))


def test_null_is_an_answer_on_expiry(tmp_path):
    rule = {"graph": "agent", "expires_in": 5, "on_expiry": {"resume": None}}

    assert read(tmp_path, {"graphs": GRAPHS, "reviews": [rule]}).reviews[0].on_expiry.resume is None


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_config_is_read_as_editors_save_it(tmp_path, encoding):
    assert list(read(tmp_path, {"graphs": {"café": "./agent.py:graph"}}, encoding).graphs) == ["café"]
