from tests.examples.conversation import Conversation, new_customer, stored


def cancel(server, identity):
    return Conversation(server, "cancellation").run(input=identity)


def account(server, identity):
    return stored(server, "cancellation.customers", identity["customer_id"])


def test_a_confirmed_fee_cancels_and_tells_everyone(examples):
    identity = new_customer(examples, months_left=3)
    customer_id = identity["customer_id"]

    talk = cancel(examples, identity)
    assert talk.pause["fee"] == 60
    assert talk.interrupts[0]["response_schema"] == {"type": "boolean"}
    assert account(examples, identity)["status"] == "active"

    talk.answer(True)
    assert talk.values["outcome"] == "cancelled"
    assert len(talk.tokens) > 1 and "".join(talk.tokens) == talk.reply
    assert account(examples, identity)["fee_charged"] == 60
    assert stored(examples, "cancellation.crm", customer_id)["stage"] == "churned"
    assert stored(examples, "cancellation.outbox", f"{customer_id}-confirmation")["body"] == talk.reply
    assert "1 to 5" in stored(examples, "cancellation.outbox", f"{customer_id}-survey")["body"]


def test_declining_the_fee_changes_nothing(examples):
    identity = new_customer(examples)
    assert cancel(examples, identity).answer(False).values["outcome"] == "kept"
    assert account(examples, identity)["status"] == "active"


def test_no_fee_means_no_pause_and_a_repeat_does_nothing(examples):
    identity = new_customer(examples, plan="monthly")
    assert cancel(examples, identity).values["outcome"] == "cancelled"

    again = cancel(examples, identity)
    assert again.values["outcome"] == "already_cancelled"
    assert "cancel" not in again.nodes


def test_a_billing_failure_opens_a_ticket(examples):
    identity = new_customer(examples, plan="monthly", billing_hold=True)
    ticket = f"T-{identity['customer_id']}"

    assert ticket in cancel(examples, identity).reply
    assert "billing hold" in stored(examples, "cancellation.tickets", ticket)["problem"]
    assert account(examples, identity)["status"] == "active"
    assert stored(examples, "cancellation.crm", identity["customer_id"]) is None


def test_an_unverified_customer_reaches_a_person(examples):
    request = f"Cancel {new_customer(examples)['customer_id']}, I am someone.else@example.com"

    talk = Conversation(examples, "cancellation").say(request)
    assert "match no account" in talk.pause["reason"]
    assert talk.pause["history"] == [{"role": "human", "content": request}]
    assert talk.answer({"reply": "Please call us."}).reply == "Please call us."


def test_a_chinese_customer_is_asked_who_they_are_in_chinese(examples):
    identity = new_customer(examples)

    talk = Conversation(examples, "cancellation").say("我要退订套餐")
    assert "客户编号" in talk.pause["question"]
    assert "违约金 $60.00" in talk.answer(" ".join(identity.values())).pause["question"]
    assert "已退订" in talk.answer(True).reply
