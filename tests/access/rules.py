"""The access rule of every route, with a request that aims it at what the client `owner` has."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

ALLOWED = "allowed"
BLIND = "succeeds, but sees and changes nothing of the owner's"


def rule(*, nobody=401, client, owner=ALLOWED, reviewer, outsider, admin=ALLOWED):
    """`client` is another client. The `reviewer` may answer the thread's review, and the `outsider` may not."""
    return locals()


PUBLIC = rule(nobody=ALLOWED, client=ALLOWED, reviewer=ALLOWED, outsider=ALLOWED)
ANY_KEY = rule(client=ALLOWED, reviewer=ALLOWED, outsider=ALLOWED)
ADMIN = rule(client=403, owner=403, reviewer=403, outsider=403)
OWNER = rule(client=404, reviewer=404, outsider=404)
OWNERS_LIST = rule(client=BLIND, reviewer=BLIND, outsider=BLIND)
READERS = rule(client=404, reviewer=ALLOWED, outsider=404)
READERS_LIST = rule(client=BLIND, reviewer=ALLOWED, outsider=BLIND)
OWNER_THOUGH_SEEN = rule(client=404, reviewer=403, outsider=404)
ANSWER = rule(client=404, reviewer=ALLOWED, outsider=403)
# Each client and reviewer has a store of its own. An admin reaches those under another namespace.
OWN_STORE = rule(client=BLIND, reviewer=BLIND, outsider=BLIND, admin=BLIND)


@dataclass(frozen=True)
class Case:
    """In `body`, `params` and the path, `{name}` stands for that id of the owner's things."""

    rule: dict
    body: Any = None
    params: dict = field(default_factory=dict)
    waiting: bool = False  # whether `run_id` is a run that has yet to start
    # Whether a successful reply, with the owner's things, shows that it reached them.
    reached: Callable | None = None


def shows_marker(response, things):
    return things.marker in response.text


def counts_any(response, _):
    return response.json() > 0


MARKED = {"metadata": {"marker": "{marker}"}}
RUN = {"assistant_id": "ask", "input": {"text": "new"}}
CRON = {**RUN, "schedule": "0 0 1 1 *"}
ITEM = {"namespace": ["{item}"], "key": "key"}

ROUTES = {
    "GET /ok": Case(PUBLIC),
    "GET /ready": Case(PUBLIC),
    "GET /info": Case(ANY_KEY),
    "GET /metrics": Case(ADMIN),
    "GET /session": Case(ANY_KEY),
    "POST /session": Case(PUBLIC, {"api_key": "{spare_key}"}),
    "DELETE /session": Case(PUBLIC),
    "POST /threads": Case(ANY_KEY),
    "POST /threads/search": Case(READERS_LIST, {"ids": ["{thread_id}"]}, reached=shows_marker),
    "POST /threads/count": Case(READERS_LIST, MARKED, reached=counts_any),
    "POST /threads/prune": Case(
        OWNERS_LIST,
        {"thread_ids": ["{thread_id}"]},
        reached=lambda response, _: response.json()["pruned_count"],
    ),
    "GET /threads/{thread_id}": Case(READERS),
    "PATCH /threads/{thread_id}": Case(OWNER, {"metadata": {"changed": True}}),
    "DELETE /threads/{thread_id}": Case(OWNER),
    "POST /threads/{thread_id}/copy": Case(OWNER_THOUGH_SEEN),
    "GET /threads/{thread_id}/stream": Case(READERS),
    "GET /threads/{thread_id}/state": Case(READERS),
    "GET /threads/{thread_id}/state/{checkpoint_id}": Case(READERS),
    "POST /threads/{thread_id}/state/checkpoint": Case(
        READERS, {"checkpoint": {"checkpoint_id": "{checkpoint_id}"}}
    ),
    "POST /threads/{thread_id}/state": Case(OWNER, {"values": {"text": "edited"}}),
    "PATCH /threads/{thread_id}/state": Case(OWNER, {"metadata": {"changed": True}}),
    "GET /threads/{thread_id}/history": Case(READERS),
    "POST /threads/{thread_id}/history": Case(READERS),
    "POST /threads/{thread_id}/runs": Case(OWNER_THOUGH_SEEN, RUN),
    "POST /threads/{thread_id}/runs/wait": Case(OWNER_THOUGH_SEEN, RUN),
    "POST /threads/{thread_id}/runs/stream": Case(OWNER_THOUGH_SEEN, RUN),
    "GET /threads/{thread_id}/runs": Case(READERS),
    "GET /threads/{thread_id}/runs/{run_id}": Case(READERS),
    "DELETE /threads/{thread_id}/runs/{run_id}": Case(OWNER),
    "GET /threads/{thread_id}/runs/{run_id}/join": Case(READERS),
    "GET /threads/{thread_id}/runs/{run_id}/stream": Case(READERS),
    "POST /threads/{thread_id}/runs/{run_id}/cancel": Case(OWNER, waiting=True),
    "GET /runs/{run_id}/stream": Case(READERS),
    "POST /runs": Case(OWNER, {**RUN, "assistant_id": "{assistant_id}"}),
    "POST /runs/wait": Case(OWNER, {**RUN, "assistant_id": "{assistant_id}"}),
    "POST /runs/stream": Case(OWNER, {**RUN, "assistant_id": "{assistant_id}"}),
    "POST /runs/batch": Case(OWNER_THOUGH_SEEN, [{**RUN, "thread_id": "{thread_id}"}]),
    "POST /runs/cancel": Case(OWNER, {"thread_id": "{thread_id}", "run_ids": ["{run_id}"]}, waiting=True),
    "POST /runs/crons": Case(OWNER, {**CRON, "assistant_id": "{assistant_id}"}),
    "POST /threads/{thread_id}/runs/crons": Case(OWNER_THOUGH_SEEN, CRON),
    "POST /runs/crons/search": Case(OWNERS_LIST, MARKED, reached=shows_marker),
    "POST /runs/crons/count": Case(OWNERS_LIST, MARKED, reached=counts_any),
    "GET /runs/crons/{cron_id}": Case(OWNER),
    "PATCH /runs/crons/{cron_id}": Case(OWNER, {"enabled": False}),
    "DELETE /runs/crons/{cron_id}": Case(OWNER),
    "POST /assistants": Case(ANY_KEY, {"graph_id": "ask"}),
    "POST /assistants/search": Case(OWNERS_LIST, MARKED, reached=shows_marker),
    "POST /assistants/count": Case(OWNERS_LIST, MARKED, reached=counts_any),
    "GET /assistants/{assistant_id}": Case(OWNER),
    "PATCH /assistants/{assistant_id}": Case(OWNER, {"name": "changed"}),
    "DELETE /assistants/{assistant_id}": Case(OWNER),
    "POST /assistants/{assistant_id}/versions": Case(OWNER),
    "POST /assistants/{assistant_id}/latest": Case(OWNER, {"version": 1}),
    "GET /assistants/{assistant_id}/graph": Case(OWNER),
    "GET /assistants/{assistant_id}/schemas": Case(OWNER),
    "GET /assistants/{assistant_id}/subgraphs": Case(OWNER),
    "GET /assistants/{assistant_id}/subgraphs/{namespace}": Case(OWNER),
    "PUT /store/items": Case(OWN_STORE, {**ITEM, "value": {"changed": True}}),
    "GET /store/items": Case(OWN_STORE, params={"namespace": "{item}", "key": "key"}, reached=shows_marker),
    "DELETE /store/items": Case(OWN_STORE, ITEM),
    "POST /store/items/search": Case(OWNERS_LIST, {"filter": {"marker": "{marker}"}}, reached=shows_marker),
    "POST /store/namespaces": Case(
        OWNERS_LIST, {"suffix": ["{item}"]}, reached=lambda response, _: response.json()["namespaces"]
    ),
    "GET /reviews": Case(READERS_LIST, params={"thread_id": "{thread_id}"}, reached=shows_marker),
    "GET /reviews/count": Case(
        READERS_LIST,
        params={"thread_id": "{thread_id}"},
        reached=lambda response, _: response.json()["total"],
    ),
    "GET /reviews/stream": Case(ANY_KEY),  # what it shows to whom has a test of its own
    "POST /reviews/resume": Case(
        READERS_LIST,
        {"items": [{"review_id": "{review_id}", "resume": True}]},
        reached=lambda response, _: response.json()["results"][0]["status"] < 400,
    ),
    "GET /reviews/{review_id}": Case(READERS),
    "POST /reviews/{review_id}/resume": Case(ANSWER, {"resume": True}),
    "POST /reviews/{review_id}/claim": Case(ANSWER),
    "DELETE /reviews/{review_id}/claim": Case(ANSWER),
    "GET /audit": Case(ADMIN),
}
