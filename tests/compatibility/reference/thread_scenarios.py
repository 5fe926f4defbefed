"""Scenarios for threads, their state, and pauses. `see` is an Observer."""

from uuid import uuid4


def play_threads(see):
    thread_id = see.post("create", "/threads", metadata={"suite": "threads"})["thread_id"]
    path = f"/threads/{thread_id}"
    see.post("create again", "/threads", thread_id=thread_id)
    see.post("create if new", "/threads", thread_id=thread_id, if_exists="do_nothing", metadata={"a": 1})
    see.post("id that is no UUID", "/threads", thread_id="order-1234")
    see.get("get", path)
    see.get("empty state", f"{path}/state")
    see.post("empty history", f"{path}/history")
    see.post("edit with no graph", f"{path}/state", values={"n": 1})
    see.send("update", "PATCH", path, json={"metadata": {"b": 2}})
    see.send("update, minimal", "PATCH", path, json={"metadata": {}}, headers={"prefer": "return=minimal"})
    see.get("with a TTL", see.thread(ttl={"ttl": 60, "strategy": "delete"}), include="ttl")
    see.send("delete", "DELETE", path)
    see.send("delete again", "DELETE", path)
    for route in ("", "/state", "/history", "/runs"):
        see.get(f"get deleted{route}", path + route)
    see.post("copy deleted", f"{path}/copy")


def play_search(see):
    mine = {"suite": "search"}
    paths = [see.thread(metadata=mine | {"rank": rank}) for rank in range(3)]
    see.post("run", f"{paths[0]}/runs/wait", assistant_id="steps", input={"n": 1})
    see.post("pause", f"{paths[1]}/runs/wait", assistant_id="approval", input={})
    for step, query in {
        "all": {},
        "by status": {"status": "interrupted"},
        "by values": {"values": {"n": 4}},
        "by values and status": {"values": {"n": 1}, "status": "interrupted"},
        "by id": {"ids": [paths[2].removeprefix("/threads/")]},
        "first page": {"limit": 2, "sort_by": "created_at", "sort_order": "asc", "select": ["metadata"]},
        "last page": {"limit": 2, "offset": 2, "select": ["metadata"]},
        "extract": {"select": ["status"], "extract": {"last": "values.log[-1]"}},
        "limit too high": {"limit": 1001},
        "unknown status": {"status": "asleep"},
    }.items():
        see.post(step, "/threads/search", metadata=mine, **query)
    see.post("count", "/threads/count", metadata=mine, status="idle")
    see.post("prune", "/threads/prune", thread_ids=[paths[2].removeprefix("/threads/")])
    see.get("pruned", paths[2])


def play_state(see):
    path = see.thread()
    see.post("run", f"{path}/runs/wait", assistant_id="steps", input={"n": 0}, metadata={"asked_by": "shop"})
    see.get("thread", path)
    see.get("state", f"{path}/state")
    see.get("select", f"{path}/state", select="values.n")
    history = see.post("history", f"{path}/history", limit=10)
    earlier = history[2]["checkpoint"]
    see.post("history, default limit", f"{path}/history")
    see.get("history by GET", f"{path}/history", limit=2)
    see.post("history before", f"{path}/history", limit=10, before={"configurable": earlier})
    see.post("history before an id", f"{path}/history", limit=10, before=earlier["checkpoint_id"])
    see.post("history by metadata", f"{path}/history", limit=10, metadata={"step": 1})
    see.get("at an id", f"{path}/state/{earlier['checkpoint_id']}")
    see.post("at a checkpoint", f"{path}/state/checkpoint", checkpoint=earlier)
    see.get("at an unknown id", f"{path}/state/{uuid4()}")
    copy = f"/threads/{see.post('copy', f'{path}/copy')['thread_id']}"
    see.get("state of the copy", f"{copy}/state")
    see.post("edit", f"{path}/state", values={"n": 10}, as_node="a")
    see.get("edited thread", path)
    see.get("edited state", f"{path}/state")
    see.post("edit as an unknown node", f"{path}/state", values={"n": 10}, as_node="nobody")
    see.post("go on", f"{path}/runs/wait", assistant_id="steps")
    see.post("replay", f"{path}/runs/wait", assistant_id="steps", checkpoint=earlier)
    fork = see.post("fork", f"{path}/state", values={"n": 50}, checkpoint=earlier)
    see.post("run the fork", f"{path}/runs/wait", assistant_id="steps", checkpoint=fork["checkpoint"])
    see.post("unknown checkpoint", f"{path}/runs/wait", assistant_id="steps", checkpoint_id=str(uuid4()))


def play_supersteps(see):
    updates = [{"values": {"n": 5}, "as_node": "__input__"}, {"values": {"log": ["x"]}, "as_node": "a"}]
    supersteps = [{"updates": [update]} for update in updates]
    made = see.post("create", "/threads", metadata={"graph_id": "steps"}, supersteps=supersteps)
    path = f"/threads/{made['thread_id']}"
    see.get("state", f"{path}/state")
    see.post("go on", f"{path}/runs/wait", assistant_id="steps")


def _paused(see, graph):
    path = see.thread()
    reply = see.http.post(f"{path}/runs/wait", json={"assistant_id": graph, "input": {"amount": 5}}).json()
    return path, {each["id"]: each["value"] for each in reply["__interrupt__"]}


def play_interrupts(see):
    path, modes = see.thread(), {"assistant_id": "approval", "stream_mode": ["values", "updates"]}
    events = see.post("ask", f"{path}/runs/stream", input={"amount": 5}, **modes)
    run = f"{path}/runs/{events[0].data['run_id']}"
    see.get("run", run)
    see.get("join", f"{run}/join")
    see.get("thread", path)
    see.get("state", f"{path}/state")
    events = see.post("answer", f"{path}/runs/stream", command={"resume": "yes"}, **modes)
    see.get("answering run", f"{path}/runs/{events[0].data['run_id']}")
    see.get("answered thread", path)
    see.post("answer again", f"{path}/runs/wait", assistant_id="approval", command={"resume": "yes"})


def play_answers(see):
    for step, body in {
        "false": {"command": {"resume": False}},
        "null": {"command": {"resume": None}},
        "empty object": {"command": {"resume": {}}},
        "unknown id": {"command": {"resume": {uuid4().hex: "yes"}}},
        "with an update": {"command": {"resume": "yes", "update": {"n": 10}}},
        "with input": {"command": {"resume": "yes"}, "input": {"n": 10}},
        "goto": {"command": {"goto": "apply"}},
        "nothing": {},
        "new input": {"input": {"amount": 6}},
        "one that fails": {"command": {"resume": "explode"}},
    }.items():
        path, _ = _paused(see, "approval")
        see.post(step, f"{path}/runs/wait", assistant_id="approval", **body)
    see.post("after one that failed", f"{path}/runs/wait", assistant_id="approval", command={"resume": "yes"})


def play_several_questions(see):
    path, asked = _paused(see, "parallel")
    left, right = sorted(asked, key=asked.get)
    wait = f"{path}/runs/wait"
    see.post("one by id", wait, assistant_id="parallel", command={"resume": {left: 1}})
    see.get("half answered", f"{path}/state")
    see.post("the other", wait, assistant_id="parallel", command={"resume": {right: None}})
    path, _ = _paused(see, "parallel")
    see.post("bare answer", f"{path}/runs/wait", assistant_id="parallel", command={"resume": "yes"})
    path, [first] = _paused(see, "twice")
    for step in ("first of two", "first, repeated"):
        see.post(step, f"{path}/runs/wait", assistant_id="twice", command={"resume": {first: "yes"}})


def play_edits_while_paused(see):
    path, _ = _paused(see, "approval")
    see.post("edit", f"{path}/state", values={"amount": 7})
    see.get("edited thread", path)
    see.post("answer", f"{path}/runs/wait", assistant_id="approval", command={"resume": "yes"})
    path, _ = _paused(see, "approval")
    see.post("dismiss", f"{path}/state", values=None, as_node="__end__")
    see.get("dismissed thread", path)


def play_breakpoints(see):
    path, modes = see.thread(), {"assistant_id": "steps", "stream_mode": ["values", "updates"]}
    see.post("before", f"{path}/runs/stream", input={}, interrupt_before=["b"], **modes)
    see.get("thread", path)
    see.get("state", f"{path}/state")
    see.post("after", f"{path}/runs/wait", assistant_id="steps", interrupt_after="*")
    see.post("to the end", f"{path}/runs/stream", **modes)
    see.post("unknown node", "/runs/wait", assistant_id="steps", input={}, interrupt_before=["nobody"])


def play_subgraphs(see):
    path = see.thread()
    modes = {"assistant_id": "layers", "stream_mode": ["values", "updates"], "stream_subgraphs": True}
    see.post("ask", f"{path}/runs/stream", input={}, **modes)
    see.get("thread", path)
    inner = see.get("state", f"{path}/state")["tasks"][0]["checkpoint"]
    see.get("state with subgraphs", f"{path}/state", subgraphs=True)
    see.post("inner state", f"{path}/state/checkpoint", checkpoint=inner)
    see.post("inner history", f"{path}/history", checkpoint=inner, limit=10)
    see.post("answer", f"{path}/runs/stream", command={"resume": "yes"}, **modes)
