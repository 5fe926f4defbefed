from contextlib import closing
from functools import partial
from itertools import islice
from uuid import uuid4

import pytest
from langgraph_sdk.errors import ConflictError, NotFoundError
from langgraph_sdk.schema import ThreadSelectField, ThreadSortBy, ThreadStateSelectField

from tests.compatibility.python_sdk.helpers import (
    assert_selects_each,
    assert_sorts_by_each,
    finished_thread,
    literals,
    new_thread,
    unique,
)


def check_a_thread_is_created_updated_and_deleted(sdk, kit):
    thread_id = str(uuid4())
    made = sdk.threads.create(thread_id=thread_id, metadata={"a": 1}, graph_id="steps", ttl=60)

    def minutes_to_live():
        return sdk.threads.get(thread_id, include=["ttl"])["ttl"]["ttl_minutes"]

    assert (made["metadata"], minutes_to_live()) == ({"a": 1, "graph_id": "steps"}, 60)
    assert sdk.threads.create(thread_id=thread_id, if_exists="do_nothing") == made
    with pytest.raises(ConflictError):
        sdk.threads.create(thread_id=thread_id, if_exists="raise")
    assert sdk.threads.update(thread_id, metadata={"b": 2})["metadata"] == made["metadata"] | {"b": 2}
    assert sdk.threads.update(thread_id, metadata={}, ttl=5, return_minimal=True) is None
    assert minutes_to_live() == 5
    sdk.threads.delete(thread_id)
    with pytest.raises(NotFoundError):
        sdk.threads.get(thread_id)


def check_a_thread_starts_from_supersteps(sdk, kit):
    supersteps = [{"updates": [{"values": {"n": 10, "log": ["given"]}, "as_node": "b"}]}]
    thread_id = new_thread(sdk, graph_id="steps", supersteps=supersteps)

    assert sdk.runs.wait(thread_id, "steps") == {"n": 11, "log": ["given", "c"]}


def check_threads_are_found(sdk, kit):
    metadata = unique()
    done, paused = (finished_thread(sdk, graph, metadata=metadata) for graph in ("steps", "approval"))
    search = partial(sdk.threads.search, metadata=metadata)
    count = partial(sdk.threads.count, metadata=metadata)

    def found(**query):
        return [each["thread_id"] for each in search(**query)]

    assert found(values={"n": 3}) == found(ids=[done]) == found(offset=1) == [done]
    assert found(status="interrupted") == found(limit=1) == [paused]
    assert (count(), count(values={"n": 3}), count(status="error")) == (2, 1, 0)
    assert search(ids=[done], extract={"last": "values.log[-1]"})[0]["extracted"] == {"last": "c"}
    assert_selects_each(search, ThreadSelectField)
    assert_sorts_by_each(search, ThreadSortBy)


def check_state_and_history_are_read(sdk, kit):
    thread_id = finished_thread(sdk)
    state, history = partial(sdk.threads.get_state, thread_id), partial(sdk.threads.get_history, thread_id)
    earlier = history()[2]

    def steps(**query):
        return [each["metadata"]["step"] for each in history(**query)]

    assert earlier["next"] == ["b"]
    assert state(earlier["checkpoint"]) == state(checkpoint_id=earlier["checkpoint_id"]) == earlier
    assert steps(limit=2) == [3, 2]
    assert steps(before=earlier["checkpoint"]) == steps(before=earlier["checkpoint_id"]) == [0, -1]
    assert steps(metadata={"source": "input"}) == [-1]
    assert state(select=["values.n"]) == {"values": {"n": 3}}
    assert_selects_each(history, ThreadStateSelectField)
    for field in literals(ThreadStateSelectField):
        assert state(earlier["checkpoint"], select=[field]) == {field: earlier[field]}


def check_a_subgraph_is_read_and_edited(sdk, kit):
    thread_id = finished_thread(sdk, "nested")
    inner = sdk.threads.get_state(thread_id, subgraphs=True)["tasks"][0]["state"]
    namespace = {"checkpoint_ns": inner["checkpoint"]["checkpoint_ns"]}

    assert inner["next"] == ["ask"]
    assert sdk.threads.get_history(thread_id, checkpoint=namespace)[0]["values"] == inner["values"]
    sdk.threads.update_state(thread_id, {"amount": 9}, checkpoint=inner["checkpoint"])
    assert sdk.threads.get_state(thread_id, namespace)["values"]["amount"] == 9


def check_state_is_edited_and_forked(sdk, kit):
    thread_id = finished_thread(sdk)
    after_a = sdk.threads.get_history(thread_id)[2]["checkpoint_id"]

    edit = sdk.threads.update_state(thread_id, {"n": 10}, as_node="b")
    assert sdk.threads.get_state(thread_id, edit["checkpoint"])["next"] == ["c"]
    sdk.threads.update_state(thread_id, {"n": 20}, checkpoint_id=after_a)
    assert sdk.runs.wait(thread_id, "steps") == {"n": 22, "log": ["a", "b", "c"]}


def check_a_copy_goes_its_own_way(sdk, kit):
    thread_id = finished_thread(sdk, "approval")
    copy_id = sdk.threads.copy(thread_id)["thread_id"]

    assert sdk.runs.wait(copy_id, "approval", command={"resume": "yes"})["value"] == "yes"
    assert sdk.threads.get(thread_id)["status"] == "interrupted"


def check_threads_are_pruned(sdk, kit):
    thread_id = finished_thread(sdk)

    assert sdk.threads.prune([thread_id], strategy="keep_latest") == {"pruned_count": 1}
    assert [each["values"]["n"] for each in sdk.threads.get_history(thread_id)] == [3]
    assert sdk.threads.prune([thread_id]) == {"pruned_count": 1}
    assert sdk.threads.search(ids=[thread_id]) == []


def check_a_thread_is_followed_across_runs(sdk, kit):
    thread_id = finished_thread(sdk)
    sdk.runs.wait(thread_id, "steps", input={})

    def first(count, **options):
        with closing(sdk.threads.join_stream(thread_id, **options)) as stream:
            return list(islice(stream, count))

    marks = first(4, last_event_id="-1", stream_mode=["lifecycle"])
    assert [each.data.get("status") for each in marks] == [None, "run_done"] * 2
    assert first(1, last_event_id=marks[1].id)[0].data == marks[2].data
