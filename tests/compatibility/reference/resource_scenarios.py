"""Scenarios for assistants, crons, the store and the service's own routes. `see` is an Observer."""

from uuid import uuid4

YEARLY = "0 0 1 1 *"


def play_service(see):
    see.get("ok", "/ok")
    see.get("info", "/info")
    see.get("unknown route", "/nowhere")
    see.send("bad JSON", "POST", "/threads", content="{", headers={"content-type": "application/json"})
    for page, origin in {"local": "http://localhost:3000", "foreign": "https://shop.example"}.items():
        reply = see.http.options(
            "/threads", headers={"origin": origin, "access-control-request-method": "POST"}
        )
        see.note(f"{page} page", {"allowed": "access-control-allow-origin" in reply.headers})


def play_default_assistants(see):
    [default] = see.post("search", "/assistants/search", graph_id="layers")
    see.note("id", {"id": default["assistant_id"].replace("-", " ")})  # so that it is compared
    path = f"/assistants/{default['assistant_id']}"
    see.get("get", path)
    see.get("graph", f"{path}/graph")
    see.get("graph, xray", f"{path}/graph", xray=True)
    see.get("graph, one level", f"{path}/graph", xray=1)
    see.get("schemas", f"{path}/schemas")
    see.get("subgraphs", f"{path}/subgraphs")
    see.get("subgraphs, recursive", f"{path}/subgraphs", recurse=True)
    see.get("one subgraph", f"{path}/subgraphs/middle")
    see.get("graph by graph id", "/assistants/layers/graph")
    see.get("get by graph id", "/assistants/layers")
    see.get("schemas by graph id", "/assistants/layers/schemas")


def play_assistants(see):
    mine = {"suite": "assistants"}
    made = see.post(
        "create",
        "/assistants",
        graph_id="tone",
        context={"tone": "dry"},
        metadata=mine | {"of_assistant": 1},
        name="Dry",
    )
    assistant_id = made["assistant_id"]
    path = f"/assistants/{assistant_id}"
    config = {"configurable": {"tone": "warm"}, "tags": ["a"]}
    see.post("create with config", "/assistants", graph_id="tone", config=config, metadata=mine)
    see.post("create again", "/assistants", graph_id="tone", assistant_id=assistant_id)
    see.post(
        "create if new", "/assistants", graph_id="tone", assistant_id=assistant_id, if_exists="do_nothing"
    )
    see.post("unknown graph", "/assistants", graph_id="nowhere")
    see.get("schemas", f"{path}/schemas")
    see.post("run", "/runs/wait", assistant_id=assistant_id, input={})
    path_of_thread = see.thread(metadata={"suite": "thread", "of_thread": 1})
    see.post("run on a thread", f"{path_of_thread}/runs/wait", assistant_id=assistant_id, input={})
    see.get("its run", f"{path_of_thread}/runs", select="metadata")
    see.get("its state", f"{path_of_thread}/state")
    see.post("run with context", "/runs/wait", assistant_id=assistant_id, input={}, context={"tone": "loud"})
    see.post("run with config", "/runs/wait", assistant_id=assistant_id, input={}, config=config)
    see.post(
        "run with both", "/runs/wait", assistant_id="tone", input={}, config=config, context={"tone": "x"}
    )
    see.send(
        "update", "PATCH", path, json={"context": {"tone": "curt"}, "metadata": {"a": 1}, "description": "d"}
    )
    see.post("versions", f"{path}/versions")
    see.post("search", "/assistants/search", metadata=mine)
    see.post("first page", "/assistants/search", metadata=mine, limit=1, sort_by="name", sort_order="asc")
    see.post("select", "/assistants/search", metadata=mine, name="dr", select=["name", "version"])
    see.post("count", "/assistants/count", metadata=mine)
    see.post("go back", f"{path}/latest", version=1)
    see.post("unknown version", f"{path}/latest", version=9)
    see.send("delete", "DELETE", path)
    see.send("delete again", "DELETE", path)
    see.get("get deleted", path)
    see.send("update deleted", "PATCH", path, json={"name": "x"})
    see.post("run deleted", "/runs/wait", assistant_id=assistant_id, input={})


def play_crons(see):
    mine = {"suite": "crons"}
    run = {"assistant_id": "steps", "input": {"n": 1}, "metadata": mine}
    made = see.post("create", "/runs/crons", schedule=YEARLY, **run)
    path = f"/runs/crons/{made['cron_id']}"
    see.post(
        "create on a thread", f"{see.thread()}/runs/crons", schedule=YEARLY, timezone="Europe/Oslo", **run
    )
    see.post("unknown thread", f"/threads/{uuid4()}/runs/crons", schedule=YEARLY, assistant_id="steps")
    see.post("bad schedule", "/runs/crons", schedule="often", **run)
    see.post("bad time zone", "/runs/crons", schedule=YEARLY, timezone="Mars/Olympus", **run)
    see.get("get", path)
    see.send("update", "PATCH", path, json={"enabled": False, "input": {"n": 2}, "metadata": {"a": 1}})
    see.post("search", "/runs/crons/search", metadata=mine)
    see.post("select", "/runs/crons/search", metadata=mine, enabled=False, select=["schedule", "enabled"])
    see.post("count", "/runs/crons/count", metadata=mine)
    see.send("delete", "DELETE", path)
    see.send("delete again", "DELETE", path)


def play_store(see):
    def put(step, namespace, key, **value):
        see.send(step, "PUT", "/store/items", json={"namespace": namespace, "key": key, "value": value})

    put("put", ["trips", "north"], "fjord", text="by the sea", days=3)
    put("put another", ["trips", "south"], "alps", text="up a hill", days=9)
    put("dot in a label", ["a.b"], "k", text="x")
    put("empty namespace", [], "k", text="x")
    see.get("get", "/store/items", namespace="trips.north", key="fjord")
    see.get("get missing", "/store/items", namespace="trips.north", key="none")
    see.post("search", "/store/items/search", namespace_prefix=["trips", "north"])
    found = see.http.post("/store/items/search", json={"namespace_prefix": ["trips"]}).json()
    see.note("order", {"keys": " ".join(item["key"] for item in found["items"])})
    see.post("filter", "/store/items/search", namespace_prefix=["trips"], filter={"days": {"$gt": 5}})
    found = see.http.post("/store/items/search", json={"namespace_prefix": ["trips"], "query": "hill"}).json()
    see.note("query", {"found": [[item["key"], round(item["score"], 3)] for item in found["items"]]})
    see.post("namespaces", "/store/namespaces", prefix=["trips"])
    see.post("namespaces, cut", "/store/namespaces", suffix=["south"], max_depth=1)
    for step in ("delete", "delete again"):
        see.send(step, "DELETE", "/store/items", json={"namespace": ["trips", "north"], "key": "fjord"})
