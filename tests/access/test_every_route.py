"""Walks every route in the OpenAPI document as each kind of caller, and holds it to its rule in rules.py."""

import json
import re
import uuid

import pytest

from tests.access.callers import KEYS_CONFIG, Person, key_holder
from tests.access.rules import ALLOWED, ANY_KEY, BLIND, CRON, PUBLIC, ROUTES
from tests.support.sse import sse_events
from tests.support.threads import Thread, ok

ENDLESS = ("GET /threads/{thread_id}/stream", "GET /reviews/stream")


@pytest.fixture(scope="module")
def server(module_serve):
    return module_serve(KEYS_CONFIG)


@pytest.fixture(scope="module")
def people(server):
    return {
        "nobody": Person(server),
        "client": key_holder(server, "client"),
        "owner": key_holder(server, "owner"),
        "reviewer": key_holder(server, "reviewer", "reviewer"),
        "outsider": key_holder(server, "outsider", "reviewer", ["something else"]),
        "admin": key_holder(server, "admin", "admin"),
    }


class Things:
    """One of everything that a client can own, each with the marker in it."""

    def __init__(self, people, graph, waiting=False):
        self.marker, http = uuid.uuid4().hex, people["owner"].http
        marked = {"metadata": {"marker": self.marker}}
        thread = Thread(people["owner"], graph, **marked)
        thread.wait(input={"text": self.marker})
        assistant = ok(http.post("/assistants", json={"graph_id": "nested", **marked}))
        item = {"namespace": [uuid.uuid4().hex], "key": "key", "value": {"marker": self.marker}}
        assert http.put("/store/items", json=item).is_success
        self.ids = {
            "marker": self.marker,
            "thread_id": thread.id,
            "checkpoint_id": thread.get("/state")["checkpoint"]["checkpoint_id"],
            "review_id": ok(http.get("/reviews", params={"thread_id": thread.id}))["items"][0]["review_id"],
            "run_id": thread.get("/runs")[0]["run_id"],
            "assistant_id": assistant["assistant_id"],
            "namespace": "inner",
            "cron_id": ok(http.post("/runs/crons", json=CRON | marked))["cron_id"],
            "item": item["namespace"][0],
            "spare_key": people["client"].key,
        }
        if waiting:
            self.ids["run_id"] = thread.start(input={}, after_seconds=3600)

    def filled(self, template):
        return json.loads(re.sub(r"\{(\w+)\}", lambda name: self.ids[name[1]], json.dumps(template)))

    def as_stored(self, server):
        return server.sql(
            """
            SELECT to_jsonb(t) AS row FROM waypost.threads t WHERE thread_id = %(thread_id)s
            UNION ALL SELECT to_jsonb(t) FROM waypost.runs t
                WHERE thread_id = %(thread_id)s OR assistant_id = %(assistant_id)s::uuid
            UNION ALL SELECT to_jsonb(t) FROM waypost.reviews t WHERE thread_id = %(thread_id)s
            UNION ALL SELECT to_jsonb(t) FROM checkpoints t WHERE thread_id = %(thread_id)s
            UNION ALL SELECT to_jsonb(t) FROM waypost.assistants t WHERE assistant_id = %(assistant_id)s::uuid
            UNION ALL SELECT to_jsonb(t) FROM waypost.crons t
                WHERE cron_id = %(cron_id)s::uuid OR thread_id = %(thread_id)s OR assistant_id = %(assistant_id)s::uuid
            UNION ALL SELECT to_jsonb(t) FROM store t WHERE value ->> 'marker' = %(marker)s
            ORDER BY 1
            """,
            self.ids,
        )


@pytest.fixture(scope="module")
def lasting(people):
    """Things for requests that must change nothing. The outsider may not answer the reviews of `refund`."""
    return {
        (graph, waiting): Things(people, graph, waiting)
        for graph in ("ask", "refund")
        for waiting in (False, True)
    }


def send(person, route, things):
    case, (method, path) = ROUTES[route], things.filled(route).split()
    request = {"params": things.filled(case.params), "json": things.filled(case.body)}
    with person.http.stream(method, path, **request) as response:
        if route not in ENDLESS or not response.is_success:
            response.read()
    person.http.cookies.clear()
    return response


def test_every_route_has_a_rule_and_the_document_says_which_are_public(people):
    assert people["nobody"].http.get("/openapi.json").status_code == 401
    operations = {
        f"{method.upper()} {path}": operation
        for path, methods in ok(people["client"].http.get("/openapi.json"))["paths"].items()
        for method, operation in methods.items()
    }
    assert operations.keys() == ROUTES.keys(), "state each route's access rule in tests/access/rules.py"
    public = {route for route, operation in operations.items() if operation.get("security") == []}
    assert public == {route for route, case in ROUTES.items() if case.rule is PUBLIC}


@pytest.mark.parametrize("route", ROUTES)
def test_the_rule_holds(server, people, lasting, route):
    case = ROUTES[route]
    only_reads = route.startswith("GET") or route.endswith(("search", "count", "history", "namespaces"))
    may_change_them = not only_reads and case.rule not in (PUBLIC, ANY_KEY)
    targets = [lasting[graph, case.waiting] for graph in ("ask", "refund")]
    before = [things.as_stored(server) for things in targets]
    for role, expected in case.rule.items():
        things = targets[role == "outsider"]
        if expected == ALLOWED and may_change_them:
            things = Things(people, "ask", case.waiting)
        response = send(people[role], route, things)
        said = f"{role} got {response.status_code}"
        if expected in (ALLOWED, BLIND):
            assert response.is_success, said
            if case.reached:
                assert bool(case.reached(response, things)) == (expected == ALLOWED), said
        else:
            assert response.status_code == expected, said
            assert things.marker not in response.text, said
    assert [things.as_stored(server) for things in targets] == before


@pytest.mark.parametrize(
    ("role", "sees"), [("client", []), ("reviewer", ["ask"]), ("admin", ["ask", "refund"])]
)
def test_the_stream_of_reviews_shows_only_those_within_reach(people, role, sees):
    seen = []
    with people[role].http.stream("GET", "/reviews/stream") as response:
        for graph in ("ask", "refund"):
            Thread(people["owner"], graph).wait(input={"text": graph})
        Thread(people[role], "ask").wait(input={"text": "last"})
        for event in sse_events(response):
            seen += re.findall(r"'text': '(ask|refund|last)'", str(event.data))
            if "last" in seen:
                break
    assert seen == [*sees, "last"]


def test_ids_of_others_are_of_no_use_through_a_thread_of_ones_own(people, lasting):
    theirs, own = lasting["ask", True].ids, Thread(people["client"], "ask")
    own.wait(input={})
    run = f"{own.path}/runs/{theirs['run_id']}"
    for response in (
        own.http.get(run),
        own.http.get(f"{run}/join"),
        own.http.get(f"{run}/stream"),
        own.http.post(f"{run}/cancel"),
        own.http.delete(run),
        own.http.get(f"{own.path}/state/{theirs['checkpoint_id']}"),
        own.post("/runs", checkpoint_id=theirs["checkpoint_id"]),
    ):
        assert response.status_code == 404, response.url
    own.start(input={}, after_seconds=3600)
    assert own.http.post("/runs/cancel", json={"status": "all"}).is_success
    assert (
        ok(people["owner"].http.get(f"/threads/{theirs['thread_id']}/runs/{theirs['run_id']}"))["status"]
        == "pending"
    )

    taken = {"thread_id": theirs["thread_id"], "if_exists": "do_nothing"}
    assert own.http.post("/threads", json=taken).status_code == 409
    for named in (
        {"config": {"configurable": {"thread_id": theirs["thread_id"]}}},
        {"context": {"thread_id": theirs["thread_id"]}},
    ):
        assert theirs["marker"] not in own.post("/runs/wait", input={}, **named).text


@pytest.mark.parametrize(("permission", "other"), [("audit", "metrics"), ("metrics", "audit")])
def test_a_permission_opens_its_one_route_without_making_an_admin(server, permission, other):
    holder = key_holder(server, permission, "client", [permission])
    assert (holder.http.get(f"/{permission}").status_code, holder.http.get(f"/{other}").status_code) == (
        200,
        403,
    )
