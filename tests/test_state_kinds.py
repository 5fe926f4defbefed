"""Graphs with every kind of state pause, outlive their server, and go on as themselves."""

import shutil

import pytest

from tests.support.paths import PROJECTS

PAUSING_INPUTS = {
    "message_list": [{"role": "user", "content": "Hello"}],
    "pydantic": {"customer": "Ada"},
    "dataclass": {"customer": "Ada"},
    "functional": {"topic": "owls"},
    "deep_agent": {"messages": [{"role": "user", "content": "Buy milk"}]},
}


@pytest.fixture(scope="module")
def restarted(module_serve, tmp_path_factory):
    """Has a paused thread named after each graph, left by a killed server whose project was elsewhere."""
    first = module_serve(PROJECTS / "state_kinds" / "langgraph.json")
    for graph_id, input in PAUSING_INPUTS.items():
        first.sdk.threads.create(thread_id=graph_id)
        first.sdk.runs.wait(graph_id, graph_id, input=input)
    first.kill()
    moved = shutil.copytree(PROJECTS / "state_kinds", tmp_path_factory.mktemp("moved") / "my app")
    return module_serve(moved / "langgraph.json", database_url=first.database_url)


def question(server, thread_id):
    assert server.sdk.threads.get(thread_id)["status"] == "interrupted"
    (interrupt,) = server.sdk.threads.get_state(thread_id)["interrupts"]
    return interrupt["value"]


def resume(server, thread_id, answer):
    return server.sdk.runs.wait(thread_id, thread_id, command={"resume": answer})


def test_a_list_of_messages(restarted):
    assert question(restarted, "message_list") == "Who is there?"

    messages = resume(restarted, "message_list", "Ada")

    assert [message["content"] for message in messages] == ["Hello", "Hello, Ada"]
    assert restarted.sdk.threads.get_state("message_list")["values"] == messages


def test_a_list_state_streams_and_grows_over_runs(restarted):
    thread_id = restarted.sdk.threads.create()["thread_id"]
    assert restarted.sdk.runs.wait(thread_id, "number_list", input=[1, 2]) == [1, 2, 3]

    parts = restarted.sdk.runs.stream(thread_id, "number_list", input=[4], stream_mode="values")

    assert [part.data for part in parts if part.event == "values"] == [[1, 2, 3, 4], [1, 2, 3, 4, 10]]
    assert restarted.sdk.threads.get(thread_id)["values"] == [1, 2, 3, 4, 10]


@pytest.mark.parametrize("kind", ["pydantic", "dataclass"])
def test_state_classes_come_back_as_themselves(restarted, kind):
    assert question(restarted, kind) == "Send it?"

    values = resume(restarted, kind, "sent")

    assert values["summary"] == "Ada: LARGE at 2.20, sent"
    assert values["item"]["size"] == "large"


def test_the_functional_api_keeps_a_finished_tasks_result(restarted):
    draft_id = question(restarted, "functional")["draft_id"]

    assert resume(restarted, "functional", False) == {
        "topic": "owls",
        "approved": False,
        "draft_id": draft_id,
    }


def test_sync_and_async_nodes_share_the_store(restarted):
    assert restarted.sdk.runs.wait(None, "sync_and_async", input={"word": "go"}) == {"word": "go sync async"}


def test_deepagents_runs_unchanged(restarted):
    assert question(restarted, "deep_agent")["action_requests"][0]["name"] == "write_file"

    values = resume(restarted, "deep_agent", {"decisions": [{"type": "approve"}]})

    assert values["messages"][-1]["content"] == "Tool status: success"
    assert "Buy milk" in values["files"]["/notes.txt"]["content"]
