"""Tools that hang, and a server that is killed while the graphs wait."""

from functools import partial
from pathlib import Path

import pytest

from tests.examples.conversation import Conversation, new_order, stored
from tests.support.threads import at_once

PROJECT = Path(__file__).parent / "unreliable"


@pytest.fixture(scope="module")
def unreliable(module_serve):
    settings = {"GRAPHS_TOOL_TIMEOUT": 1, "GRAPHS_DOCS": PROJECT / "documents"}
    return module_serve(PROJECT / "langgraph.json", env=settings)


@pytest.mark.parametrize(("hangs", "expected"), [(2, "Reno"), (3, "not responding")])
def test_a_tool_gets_two_retries_and_then_the_answer_degrades(unreliable, hangs, expected):
    order = new_order(unreliable, days_since_delivery=None)
    unreliable.sdk.store.put_item(["test", "carrier"], order, {"hangs": hangs, "calls": 0})

    assert expected in Conversation(unreliable, "support").say(f"Track {order}").reply
    assert stored(unreliable, "test.carrier", order)["calls"] == 3


def test_of_simultaneous_approvals_of_one_order_one_is_paid(unreliable):
    order = new_order(unreliable, amount=250)
    talks = [Conversation(unreliable, "support").say(f"Refund {order}, it is broken") for _ in range(3)]

    at_once(*(partial(talk.answer, {"approved": True}) for talk in talks))

    paid = [talk.thread_id for talk in talks if "We have refunded" in talk.reply]
    assert paid == [stored(unreliable, "support.refunds", order)["thread_id"]]
    assert sum("already been refunded" in talk.reply for talk in talks) == 2


def test_a_search_that_times_out_is_a_stated_gap(unreliable):
    draft = Conversation(unreliable, "report").say("beekeeping").pause["draft"]
    assert draft.endswith("## Gaps\n\n- Risks of beekeeping: the search timed out")
    assert "$300 for a first hive. [bees.txt]" in draft


def test_the_documents_come_from_the_chosen_folder_alone(unreliable):
    assert "varroa mite. [bees.txt]" in Conversation(unreliable, "answer").say("Which mite?").reply
    assert Conversation(unreliable, "answer").say("Express shipping").interrupts


def test_pauses_in_subgraphs_and_parallel_branches_survive_a_kill(unreliable):
    large, small = new_order(unreliable, amount=250), new_order(unreliable)
    awaited = new_order(unreliable, days_since_delivery=None)
    approval = Conversation(unreliable, "support").say(f"Refund {large}, it is broken")
    both = Conversation(unreliable, "support").say("Refund the broken one and track my other parcel")
    tracking, refunding = sorted(both.interrupts, key=lambda each: "refund" in each["value"]["question"])

    unreliable.kill()
    unreliable.start()

    assert "refunded $250.00" in approval.answer({"approved": True}).reply
    both.answer({tracking["id"]: awaited})
    assert [each["id"] for each in both.interrupts] == [refunding["id"]]
    both.answer({refunding["id"]: small})
    assert f"refunded $40.00 for order {small}" in both.reply
    assert f"{awaited} is with Pony Express" in both.reply
    assert stored(unreliable, "test.carrier", awaited)["calls"] == 1
