"""The parameters that `runs.create`, `runs.wait` and `runs.stream` share, through each of the three."""

from datetime import datetime, timedelta
from functools import partial
from uuid import uuid4

import httpx
import pytest

from tests.compatibility.python_sdk.helpers import await_status, finished_thread, held_run, new_thread


def _create_and_join(sdk, thread_id, graph, **options):
    run = sdk.runs.create(thread_id, graph, **options)
    return sdk.runs.join(run["thread_id"], run["run_id"])


def _wait(sdk, thread_id, graph, **options):
    return sdk.runs.wait(thread_id, graph, **options)


def _stream(sdk, thread_id, graph, **options):
    return [part.data for part in sdk.runs.stream(thread_id, graph, **options) if part.event == "values"][-1]


def _refused(status):
    """`wait` raises httpx's error, where the others raise the SDK's subclasses of it."""
    return pytest.raises(httpx.HTTPStatusError, check=lambda error: error.response.status_code == status)


def each_way(check):
    """Gives the check a `run` that returns the final values."""

    def check_each(sdk, kit):
        for way in (_create_and_join, _wait, _stream):
            check(sdk, kit, partial(way, sdk))

    check_each.__name__ = check.__name__
    return check_each


@each_way
def check_settings_reach_the_graph(sdk, kit, run):
    thread_id, created = new_thread(sdk, metadata={"customer": "north", "order": 1}), []
    options = {"input": {}, "metadata": {"order": 7}, "on_run_created": created.append}

    assert run(None, "tone", input={}, config={"configurable": {"tone": "dry"}})["value"] == "dry"
    assert run(thread_id, "tone", context={"tone": "warm"}, **options)["value"] == "warm"
    assert created[0]["thread_id"] == thread_id
    metadata = sdk.runs.get(thread_id, created[0]["run_id"])["metadata"]
    assert (metadata["customer"], metadata["order"], metadata["graph_id"]) == ("north", 7, "tone")
    assert sdk.threads.get_state(thread_id)["metadata"]["order"] == 7


@each_way
def check_a_pause_is_answered(sdk, kit, run):
    thread_id = new_thread(sdk)
    [question] = run(thread_id, "approval", input={"amount": 5})["__interrupt__"]
    answer = {"resume": {question["id"]: False}, "update": {"n": 10}}

    values = run(thread_id, "approval", command=answer, strict_resume=True)

    assert (values["value"], values["n"]) == (False, 11)
    with _refused(409):
        run(thread_id, "approval", command=answer, strict_resume=False)


@each_way
def check_breakpoints(sdk, kit, run):
    thread_id = new_thread(sdk)

    assert run(thread_id, "steps", input={}, interrupt_before=["b"])["log"] == ["a"]
    assert run(thread_id, "steps", interrupt_after="*")["log"] == ["a", "b"]


@each_way
def check_a_run_starts_from_a_checkpoint(sdk, kit, run):
    thread_id = finished_thread(sdk)
    after_a = sdk.threads.get_history(thread_id)[2]
    sdk.threads.update_state(thread_id, {"log": ["left behind"]})

    assert run(thread_id, "steps", checkpoint=after_a["checkpoint"])["log"] == ["a", "b", "c"]
    assert run(thread_id, "steps", checkpoint_id=after_a["checkpoint_id"])["log"] == ["a", "b", "c"]


@each_way
def check_durability(sdk, kit, run):
    for option, checkpoints in (
        ({"durability": "sync"}, 5),
        ({"durability": "exit"}, 1),
        ({"checkpoint_during": False}, 1),
    ):
        thread_id = new_thread(sdk)
        run(thread_id, "steps", input={}, **option)
        assert len(sdk.threads.get_history(thread_id)) == checkpoints


@each_way
def check_threads_that_a_run_makes(sdk, kit, run):
    thread_id, created = str(uuid4()), []
    with _refused(404):
        run(thread_id, "steps", input={}, if_not_exists="reject")
    run(thread_id, "steps", input={}, if_not_exists="create")
    for on_completion in ("keep", "delete"):
        run(None, "steps", input={}, on_completion=on_completion, on_run_created=created.append)
    kept, deleted = (each["thread_id"] for each in created)

    assert {each["thread_id"] for each in sdk.threads.search(ids=[thread_id, kept, deleted])} == {
        thread_id,
        kept,
    }


@each_way
def check_a_busy_thread(sdk, kit, run):
    thread_id, _, _ = held_run(sdk, kit)

    with _refused(409):
        run(thread_id, "steps", input={}, multitask_strategy="reject")
    assert run(thread_id, "steps", input={}, multitask_strategy="rollback") == {
        "n": 3,
        "log": ["a", "b", "c"],
    }


@each_way
def check_a_delayed_run_calls_its_webhook(sdk, kit, run):
    inbox = kit.inbox()

    run(new_thread(sdk), "tone", input={}, after_seconds=0.2, webhook=inbox.url)

    told = inbox.wait_for(1)[0].json
    assert (told["status"], told["values"]["value"]) == ("success", "plain")
    delay = datetime.fromisoformat(told["started_at"]) - datetime.fromisoformat(told["created_at"])
    assert delay >= timedelta(seconds=0.2)


@each_way
def check_langsmith_tracing_is_taken(sdk, kit, run):
    assert run(None, "steps", input={}, langsmith_tracing={"project_name": "shop"})["n"] == 3
    with _refused(422):
        run(None, "steps", input={}, langsmith_tracing={"example_id": "no UUID"})


class Impatient(Exception):
    pass


def check_hanging_up_cancels_a_run(sdk, kit):
    for run in (_wait, _stream):
        thread_id, gate = new_thread(sdk), kit.gate()

        def hang_up(_, gate=gate):
            gate.reached("b")
            raise Impatient

        with pytest.raises(Impatient):
            run(sdk, thread_id, "steps", input=gate.input, on_disconnect="cancel", on_run_created=hang_up)

        await_status(sdk, thread_id, sdk.runs.list(thread_id)[0]["run_id"], "interrupted")
