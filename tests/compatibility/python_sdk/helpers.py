"""What the checks share. Each check takes a RecordingClient, and a kit that makes gates and webhook inboxes."""

from typing import get_args
from uuid import uuid4

from tests.support.waiting import eventually


def unique():
    """Metadata that no other check's objects have."""
    return {"mark": uuid4().hex}


def new_thread(sdk, **options):
    return sdk.threads.create(**options)["thread_id"]


def finished_thread(sdk, graph="steps", **options):
    thread_id = new_thread(sdk, **options)
    sdk.runs.wait(thread_id, graph, input={"n": 0})
    return thread_id


def held_run(sdk, kit, **options):
    """The ids of a thread and of its run, which waits in its second node, and the gate that lets it go on."""
    thread_id, gate = new_thread(sdk), kit.gate()
    run_id = sdk.runs.create(thread_id, "steps", input=gate.input, **options)["run_id"]
    gate.reached("b")
    return thread_id, run_id, gate


def await_status(sdk, thread_id, run_id, status):
    eventually(lambda: sdk.runs.get(thread_id, run_id)["status"] == status)


def literals(kind):
    """The values of one of the SDK's Literal types, so that a value that it gains is tried too."""
    return [kind] if isinstance(kind, str) else [value for each in get_args(kind) for value in literals(each)]


def assert_selects_each(search, fields):
    for field in literals(fields):
        assert [list(each) for each in search(select=[field], limit=1)] == [[field]]


def assert_sorts_by_each(search, fields):
    for field in literals(fields):
        for order in ("asc", "desc"):
            found = [each[field] for each in search(sort_by=field, sort_order=order) if each[field]]
            assert len(found) > 1, field
            assert found == sorted(found, reverse=order == "desc"), (field, order)
