"""The `http` section of langgraph.json."""

import socket

import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from tests.resources.people import PROJECT, new_key, new_user
from tests.support.waiting import eventually


@pytest.fixture
def user(custom):
    return new_user(custom, "/agents")


def test_custom_routes_get_the_lifespans_state_and_the_caller(custom, user):
    assert user.http.get("/hello").json() == f"hello {user.name}"
    refused = custom.http.get("/agents/hello")
    assert (refused.status_code, refused.json()) == (401, {"detail": "Who are you?"})


def test_with_auth_first_the_middleware_sees_only_known_callers(custom, user):
    assert user.http.post("/threads").headers["x-stamp"] == f"open for {user.name}"
    refused = custom.http.post("/agents/threads")
    assert (refused.status_code, refused.headers.get("x-stamp")) == (401, None)
    assert custom.http.get("/ok").headers["x-stamp"] == "open for anyone"


def test_a_custom_route_replaces_the_apis_but_a_mount_at_the_root_does_not(user):
    assert user.http.post("/assistants/count").json() == -1
    assert user.http.post("/assistants/search").json() == []
    assert "The shop" in user.http.get("/").text
    assert user.http.get("/missing.html").status_code == 404


def test_the_document_has_both_apps_routes(user):
    document = user.http.get("/openapi.json").json()
    assert {"/hello", "/threads"} <= document["paths"].keys()
    assert document["servers"] == [{"url": "/agents"}]


def test_everything_but_the_probes_moves_under_the_prefix(custom, user):
    answering = ("/ok", "/ready", "/agents/ok", "/agents/ui")
    assert [custom.http.get(path).status_code for path in answering] == [200] * len(answering)
    assert [custom.http.get(path).status_code for path in ("/info", "/ui", "/agentsok")] == [404] * 3
    assert custom.http.get("/agents/ui/", follow_redirects=True).url.path == "/agents/ui"
    assert "<html" in custom.http.get("/agents/ui/index.html").text

    thread_id = user.sdk.threads.create()["thread_id"]
    streamed = user.http.post(
        f"/threads/{thread_id}/runs/stream", json={"assistant_id": "settings", "input": {}}
    )
    assert "event: values" in streamed.text
    location = streamed.headers["location"]
    for as_resolved in (custom.url + location, f"{custom.url}/agents{location}"):  # by HTTP, and by the SDKs
        assert "event: values" in user.http.get(as_resolved, headers={"last-event-id": "-1"}).text


def test_allowed_headers_reach_the_graph_and_credentials_never_do(user):
    headers = {
        "X-Tenant": "north",
        "x-private-note": "a",
        "x-api-key": "b",
        "x-github-token": "c",
        "cookie": "d=e",
    }
    seen = user.sdk.runs.wait(None, "settings", input={}, context={"x-tenant": "south"}, headers=headers)[
        "value"
    ]
    assert {
        name: value for name, value in seen.items() if name.lower() in user.http.headers or "-" in name
    } == {"x-tenant": "north"}
    assert "cookie" not in seen


def test_a_reviewers_own_headers_do_not_bar_the_answer(keyed, client):
    thread_id = client.sdk.threads.create()["thread_id"]
    client.sdk.runs.wait(thread_id, "ask", input={}, headers={"x-desk": "front"})
    reviewer = new_key(keyed, "reviewer")
    reviewer.sdk.runs.wait(thread_id, "ask", command={"resume": "yes"}, headers={"x-desk": "back"})
    assert [run["kwargs"]["context"] for run in client.sdk.runs.list(thread_id)] == [{"x-desk": "front"}] * 2


def test_cors_admits_the_listed_origins_only(custom, user):
    listed = {"origin": "https://shop.example"}
    asking = {
        **listed,
        "access-control-request-method": "POST",
        "access-control-request-headers": "authorization",
    }
    for path in ("/agents/threads", "/agents/hello"):
        preflight = custom.http.options(path, headers=asking)
        assert (preflight.status_code, preflight.headers["access-control-allow-origin"]) == (
            200,
            listed["origin"],
        )
        assert (
            user.http.get(custom.url + path, headers={"origin": "https://other.example"}).status_code == 403
        )
    assert "location" in user.http.post("/threads", headers=listed).headers["access-control-expose-headers"]
    assert custom.http.post("/agents/threads", headers=listed).headers["access-control-allow-origin"]


def first_message(server, path, host="localhost", **options):
    with (
        socket.create_connection(("127.0.0.1", server.port)) as to_server,
        connect(f"ws://{host}{path}", sock=to_server, **options) as websocket,
    ):
        return websocket.recv(timeout=30)


def test_a_websocket_admits_the_same_origins(custom, user):
    signed_in = {"additional_headers": {"authorization": user.http.headers["authorization"]}}
    for origin in (None, "https://shop.example", "http://localhost:3000"):
        assert first_message(custom, "/agents/live", origin=origin, **signed_in) == "welcome"
    with pytest.raises(InvalidStatus, match="403") as refused:
        first_message(custom, "/agents/live", origin="https://other.example", **signed_in)
    assert b"Origin: " in refused.value.response.body


def test_an_open_server_refuses_a_websocket_under_another_name(server):
    with pytest.raises(InvalidStatus, match="403") as refused:
        first_message(server, "/live", host="other.example", origin="http://other.example")
    assert b"Host: " in refused.value.response.body


def test_the_defaults_for_a_custom_app_and_disabled_routes(serve):
    server = serve(PROJECT / "reduced.json")
    user = new_user(server)
    assert server.http.get("/hello").json() == "hello stranger"
    refused = server.http.post("/runs/wait")
    assert (refused.status_code, refused.headers["x-stamp"]) == (401, "open for anyone")

    for path in ("/assistants/settings", "/threads/any/state", "/store/items", "/info", "/metrics"):
        assert user.http.get(path).json() == {"detail": "Not Found"}
    assert (
        user.sdk.runs.wait("new", "settings", input={}, if_not_exists="create")["value"]["thread_id"] == "new"
    )

    assert server.stop() == 0
    assert "The shop has closed." in server.log()


def test_a_failing_lifespan_stops_the_start(serve):
    server = serve(PROJECT / "broken_app.json", wait=False)
    eventually(lambda: not server.running, timeout=90)
    assert server.process.returncode != 0
    assert "`http.app`: webapp.py, line" in server.log()
    assert "Traceback" not in server.log()
