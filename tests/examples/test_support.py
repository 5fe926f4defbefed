import pytest

from tests.examples.conversation import Conversation, new_order, stored


@pytest.fixture
def talk(examples):
    return Conversation(examples, "support")


def refund_of(server, order):
    return stored(server, "support.refunds", order)


def test_a_parcel_is_found_by_what_is_in_it_and_tracked_in_chinese(talk):
    talk.say("我上周买的鞋还没到")
    assert talk.nodes == ["classify", "logistics", "merge", "check_policy"]
    assert "订单 A-1001" in talk.reply and "Leipzig" in talk.reply
    assert len(talk.tokens) > 1 and "".join(talk.tokens) == talk.reply


def test_a_small_refund_is_paid_at_once_and_only_once(examples, talk):
    order = new_order(examples, amount=100)
    assert "refunded $100.00" in talk.say(f"Refund {order}, it is broken").reply
    assert refund_of(examples, order)["amount"] == 100
    assert "already been refunded" in talk.say("Please refund it").reply


def test_an_earlier_order_is_not_taken_for_another_item(examples, talk):
    order = new_order(examples)
    assert "delivered 3 day" in talk.say(f"Where is {order}?").reply
    assert "Which order" in talk.say("Refund my toaster, it is broken").pause["question"]


@pytest.mark.parametrize("approved", [True, False])
def test_a_large_refund_waits_for_staff(examples, talk, approved):
    order = new_order(examples, amount=250)
    talk.say(f"Refund {order}, it is broken")
    assert (talk.pause["order_id"], talk.pause["amount"]) == (order, 250)
    assert talk.interrupts[0]["response_schema"]["required"] == ["approved"]
    assert refund_of(examples, order) is None

    talk.answer({"approved": approved})
    assert ("refunded $250.00" if approved else "not approved") in talk.reply
    assert (refund_of(examples, order) is not None) == approved


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"days_since_delivery": 31}, "past the return window"),
        ({"days_since_delivery": None}, "has not arrived"),
        ({"owner": "someone-else"}, "could not find"),
    ],
)
def test_an_ineligible_order_is_not_refunded(examples, talk, fields, expected):
    order = new_order(examples, **fields)
    assert expected in talk.say(f"Refund {order}, it is broken").reply
    assert refund_of(examples, order) is None


def test_a_missing_reason_is_asked_for(examples, talk):
    order = new_order(examples)
    talk.say(f"I want to return {order}").answer("dunno").answer("The colour clashes with my kitchen")
    assert refund_of(examples, order)["reason"] == "The colour clashes with my kitchen"


@pytest.mark.parametrize(
    "message", ["I do not want a refund, it is not broken. Where is {}?", "我不想退款，{} 到哪了"]
)
def test_turning_a_refund_down_does_not_ask_for_one(examples, talk, message):
    order = new_order(examples)
    assert "3" in talk.say(message.format(order)).reply.replace(order, "")  # days since its delivery
    assert refund_of(examples, order) is None


@pytest.mark.parametrize(
    ("answer", "paid"), [("Never mind, I will keep it", False), ("I don't want to keep it, it leaks", True)]
)
def test_a_customer_can_withdraw_when_asked_for_the_reason(examples, talk, answer, paid):
    order = new_order(examples)
    talk.say(f"I want to return {order}").answer(answer)
    assert ("We have refunded" if paid else "will not be refunded") in talk.reply
    assert (refund_of(examples, order) is not None) == paid


def test_an_order_that_is_approved_on_two_threads_is_paid_on_the_first(examples, talk):
    order = new_order(examples, amount=250)
    second = Conversation(examples, "support").say(f"Refund {order}, it is broken")
    talk.say(f"Refund {order}, it is broken").answer({"approved": True})
    assert "already been refunded" in second.answer({"approved": True}).reply
    assert refund_of(examples, order)["thread_id"] == talk.thread_id


def test_a_payment_that_the_shop_has_no_record_of_is_not_made_again(examples, talk):
    order = new_order(examples)
    talk.say(f"Refund {order}, it is broken")
    examples.sdk.store.delete_item(["support", "refunds"], order)  # as if cut off just after paying

    second = Conversation(examples, "support").say(f"Refund {order}, it is broken")

    assert "already been refunded" in second.reply
    assert refund_of(examples, order)["thread_id"] == talk.thread_id


def test_three_non_answers_reach_a_person_with_the_history(examples, talk):
    order = new_order(examples)
    evasions = ["no", "I don't know", "just refund it"]
    talk.say(f"I want to return {order}")
    for evasion in evasions:
        assert talk.pause["question"].startswith("Why")
        talk.answer(evasion)

    assert "no reason" in talk.pause["reason"]
    assert [each["content"] for each in talk.pause["history"] if each["role"] == "human"][1:] == evasions
    assert talk.answer({"reply": "Sam here."}).reply == "Sam here."
    assert refund_of(examples, order) is None


def test_two_requests_run_in_parallel_each_on_its_own_order(examples, talk):
    broken, awaited = new_order(examples), new_order(examples, days_since_delivery=None)
    talk.say(f"Where is {awaited}? Also refund {broken} because it leaks")
    assert sorted(talk.nodes[1:3]) == ["after_sales", "logistics"]
    assert talk.nodes[3:] == ["merge", "check_policy"]
    assert f"refunded $40.00 for order {broken}" in talk.reply
    assert f"{awaited} has not been shipped" in talk.reply


def test_an_unclear_message_is_clarified(talk):
    assert "refund" in talk.say("I have a question on A-1001").pause["question"]
    assert "Leipzig" in talk.answer("the delivery").reply


def test_a_question_can_be_answered_by_a_new_message(talk):
    assert "Which order" in talk.say("Where is my parcel?").pause["question"]
    assert "Leipzig" in talk.say("A-1001").reply


def test_only_two_unresolved_turns_in_a_row_reach_a_person(talk):
    assert "did not understand" in talk.say("Hello").answer("bananas").reply
    assert "Leipzig" in talk.say("Track A-1001").reply
    assert "could not find" in talk.say("Track Z-0000").reply
    assert "2 turns" in talk.say("Track Z-0001").pause["reason"]


@pytest.mark.parametrize(
    ("message", "reason"),
    [
        ("This is ridiculous, where is A-1001?", "upset"),
        ("我要投诉", "upset"),
        ("我要退订套餐", "needs a person"),
    ],
)
def test_some_messages_reach_a_person_at_once(talk, message, reason):
    assert reason in talk.say(message).pause["reason"]
    assert talk.nodes == ["classify"]


def test_the_log_has_intent_route_and_timing_but_no_conversation(examples, talk):
    talk.say("Track A-1001, my safe word is periwinkle")
    assert "intent=logistics by=keywords route=logistics ms=" in examples.log()
    assert "outcome=in_transit turn_ms=" in examples.log()
    assert "periwinkle" not in examples.log()
