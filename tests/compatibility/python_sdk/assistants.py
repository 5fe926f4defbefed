from functools import partial
from uuid import uuid4

import pytest
from langgraph_sdk.errors import ConflictError, NotFoundError
from langgraph_sdk.schema import AssistantSelectField, AssistantSortBy

from tests.compatibility.python_sdk.helpers import (
    assert_selects_each,
    assert_sorts_by_each,
    finished_thread,
    unique,
)


def check_an_assistant_is_created_and_run(sdk, kit):
    assistant_id, metadata = str(uuid4()), unique()
    made = sdk.assistants.create(
        "tone",
        {"tags": ["terse"]},
        context={"tone": "dry"},
        metadata=metadata,
        assistant_id=assistant_id,
        name="Dry",
        description="Says little.",
    )

    assert sdk.assistants.get(assistant_id) == made
    assert (made["name"], made["description"], made["metadata"]) == ("Dry", "Says little.", metadata)
    assert made["config"]["tags"] == ["terse"]
    run = sdk.runs.create(None, assistant_id, input={})
    assert run["metadata"].items() >= metadata.items()
    assert sdk.runs.join(run["thread_id"], run["run_id"])["value"] == "dry"
    assert sdk.assistants.create("steps", assistant_id=assistant_id, if_exists="do_nothing") == made
    with pytest.raises(ConflictError):
        sdk.assistants.create("steps", assistant_id=assistant_id, if_exists="raise")


def check_an_update_makes_a_version(sdk, kit):
    assistant_id = sdk.assistants.create("steps")["assistant_id"]
    changes = {"graph_id": "tone", "context": {"tone": "warm"}, "name": "Warm", "description": "Kind."}
    second = sdk.assistants.update(assistant_id, config={"tags": ["a"]}, metadata={"v": 2}, **changes)

    def versions(**query):
        return [each["version"] for each in sdk.assistants.get_versions(assistant_id, **query)]

    assert second.items() >= changes.items()
    assert second["config"]["tags"] == ["a"]
    assert sdk.runs.wait(None, assistant_id, input={})["value"] == "warm"
    assert (versions(limit=1), versions(offset=1), versions(metadata={"v": 2})) == ([2], [1], [2])
    assert sdk.assistants.set_latest(assistant_id, 1)["graph_id"] == "steps"
    assert sdk.runs.wait(None, assistant_id, input={})["log"] == ["a", "b", "c"]


def check_assistants_are_found(sdk, kit):
    metadata = unique()
    for graph, name in (("tone", "First"), ("steps", "Second"), ("tone", "Third")):
        sdk.assistants.create(graph, name=name, metadata=metadata)
    search = partial(sdk.assistants.search, metadata=metadata)
    count = partial(sdk.assistants.count, metadata=metadata)

    assert [each["name"] for each in search(graph_id="tone")] == ["Third", "First"]
    assert [each["name"] for each in search(name="eco")] == ["Second"]
    assert (count(), count(graph_id="tone"), count(name="eco")) == (3, 2, 1)
    page = search(limit=2, response_format="object")
    last = search(limit=2, offset=int(page["next"]), response_format="object")
    assert ([each["name"] for each in last["assistants"]], last["next"]) == (["First"], None)
    assert_selects_each(search, AssistantSelectField)
    assert_sorts_by_each(search, AssistantSortBy)


def check_a_graph_is_described(sdk, kit):
    def nodes(xray):
        return {node["id"] for node in sdk.assistants.get_graph("layers", xray=xray)["nodes"]}

    assert nodes(False) == {"__start__", "middle", "__end__"}
    assert "middle:core" in nodes(1)
    assert "middle:core:ask" in nodes(True)
    assert list(sdk.assistants.get_schemas("tone")["context_schema"]["properties"]) == ["tone"]
    assert list(sdk.assistants.get_subgraphs("layers")) == ["middle"]
    assert list(sdk.assistants.get_subgraphs("layers", recurse=True)) == ["middle", "middle|core"]
    assert list(sdk.assistants.get_subgraphs("layers", "middle|core", recurse=True)) == ["middle|core"]


def check_an_assistant_is_deleted(sdk, kit):
    for delete_threads in (False, True):
        assistant_id = sdk.assistants.create("steps")["assistant_id"]
        thread_id = finished_thread(sdk, assistant_id)

        sdk.assistants.delete(assistant_id, delete_threads=delete_threads)

        assert len(sdk.threads.search(ids=[thread_id])) == (0 if delete_threads else 1)
        with pytest.raises(NotFoundError):
            sdk.assistants.get(assistant_id)
