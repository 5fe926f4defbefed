"""Scenarios for a project with its own `Auth`, and webhooks. `see` is an Observer, and calls as `first`."""

from uuid import uuid4

from tests.notifications.receiver import Receiver

SECOND = {"authorization": "Bearer second"}


def play_credentials(see):
    for path in ("/ok", "/info", f"/threads/{uuid4()}"):
        reply = see.http.get(path, headers={"authorization": ""})
        see.note(f"none for {path.split('/')[1]}", {"status": reply.status_code})
    see.send("refused by a handler", "POST", "/threads", json={}, headers={"authorization": "Bearer banned"})
    config = {"configurable": {"langgraph_auth_user_id": "second", "user_id": "second"}}
    body = {"assistant_id": "caller", "input": {}, "config": config}
    see.send(
        "what a node sees", "POST", "/runs/wait", json=body, headers={"x-tenant": "north", "x-other": "1"}
    )


def play_other_users_threads(see):
    mine = {"suite": "owners"}
    thread_id = see.post("create", "/threads", metadata=mine)["thread_id"]
    path, answer = f"/threads/{thread_id}", {"assistant_id": "approval", "command": {"resume": "yes"}}
    events = see.post("pause", f"{path}/runs/stream", assistant_id="approval", input={})
    run = f"{path}/runs/{events[0].data['run_id']}"
    for step, (method, route, body) in {
        "get": ("GET", path, None),
        "update": ("PATCH", path, {"metadata": {"owner": "second"}}),
        "state": ("GET", f"{path}/state", None),
        "history": ("POST", f"{path}/history", {}),
        "edit": ("POST", f"{path}/state", {"values": {"n": 1}}),
        "run": ("GET", run, None),
        "answer": ("POST", f"{path}/runs/wait", answer),
        "create if new": ("POST", "/threads", {"thread_id": thread_id, "if_exists": "do_nothing"}),
        "search": ("POST", "/threads/search", {"metadata": mine}),
        "count": ("POST", "/threads/count", {"metadata": mine}),
        "delete": ("DELETE", path, None),
    }.items():
        see.send(step, method, route, json=body, headers=SECOND)
    see.post("the owner answers", f"{path}/runs/wait", **answer)
    see.get("the owner's thread", path)
    see.get("the owner's run", run)


def play_other_users_resources(see):
    assistant_id = see.post("create an assistant", "/assistants", graph_id="steps")["assistant_id"]
    see.post("the owner's assistants", "/assistants/search", select=["graph_id", "metadata"])
    see.send("get it", "GET", f"/assistants/{assistant_id}", headers=SECOND)
    see.send("run it", "POST", "/runs/wait", json={"assistant_id": assistant_id, "input": {}}, headers=SECOND)
    cron = see.http.post(
        "/runs/crons", json={"assistant_id": assistant_id, "schedule": "0 0 1 1 *", "input": {}}
    )
    see.post("the owner's crons", "/runs/crons/search", select=["user_id", "metadata"])
    see.send("delete a cron", "DELETE", f"/runs/crons/{cron.json()['cron_id']}", headers=SECOND)
    see.send("put an item", "PUT", "/store/items", json={"namespace": ["notes"], "key": "k", "value": {}})
    see.get("the owner's item", "/store/items", namespace="notes", key="k")
    see.send("get the item", "GET", "/store/items?namespace=notes&key=k", headers=SECOND)
    see.post("the owner's namespaces", "/store/namespaces")


def play_webhooks(see):
    with Receiver() as receiver:
        for graph in ("steps", "approval"):
            inbox = receiver.inbox()
            path = see.thread(metadata={"customer": "north"})
            see.post(graph, f"{path}/runs/wait", assistant_id=graph, input={}, webhook=inbox.url)
            told = inbox.wait_for(1)[0].json
            del told["kwargs"]  # compared elsewhere, and it has the receiver's port
            see.note(f"told of {graph}", {"body": told})
