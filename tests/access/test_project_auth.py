"""A project's own `langgraph_sdk.Auth`, as in tests/projects/access/tenants.py."""

import secrets

import pytest

from tests.access.callers import AUTH_CONFIG, Person, everything_stored, key_holder
from tests.support.threads import Thread, ok


@pytest.fixture(scope="module")
def server(module_serve):
    return module_serve(AUTH_CONFIG, env={"WAYPOST_LOG_LEVEL": "debug"})


def user(server, name, permissions="", tenant="acme"):
    secret = secrets.token_hex(12)
    token = f"{name}/{tenant}/{permissions}/{secret}"
    person = Person(server, {"authorization": f"Bearer {token}"})
    person.token, person.secret = token, secret
    return person


def found(person):
    return {thread["thread_id"] for thread in ok(person.http.post("/threads/search"))}


def paused(person, graph):
    thread = Thread(person, graph)
    thread.wait(input={"text": "may I?"})
    (review,) = ok(person.http.get("/reviews", params={"thread_id": thread.id}))["items"]
    return thread, f"/reviews/{review['review_id']}"


def test_the_handlers_own_refusal_passes_through_except_on_health(server):
    refused = server.http.post("/threads")
    assert (refused.status_code, refused.json()) == (401, {"detail": "Who are you?"})
    assert refused.headers["www-authenticate"] == "Tenant"
    assert server.http.get("/ok").status_code == 200


def test_metadata_that_a_handler_writes_is_stored_and_its_filter_hides_the_thread(server):
    owner, other = user(server, "owner"), user(server, "other")
    thread = Thread(owner, "who", metadata={"owner": "other", "topic": "x"})
    assert thread.get()["metadata"] == {"owner": "owner", "tenant": "acme", "topic": "x"}
    assert (thread.id in found(owner), thread.id in found(other)) == (True, False)
    assert other.http.get(thread.path).status_code == 404
    assert (
        other.http.post(f"{thread.path}/runs", json={"assistant_id": "who", "input": {}}).status_code == 404
    )
    assert (
        other.http.post("/threads", json={"thread_id": thread.id, "if_exists": "do_nothing"}).status_code
        == 409
    )


def test_only_the_most_specific_handler_runs(server):
    owner = user(server, "specific")
    shared = Thread(owner, metadata={"readers": ["reader", "someone"]})
    Thread(owner, metadata={"readers": ["someone"]})
    assert found(user(server, "reader", "shared")) == {shared.id}

    deleted = owner.http.delete(shared.path)
    assert (deleted.status_code, deleted.json()["detail"]) == (418, "threads.delete of a UUID")
    assert owner.http.post("/assistants/search").status_code == 403


def test_a_rewritten_store_namespace_is_used_and_shown(server):
    owner, item = user(server, "keeper"), {"namespace": "notes", "key": "k"}
    assert owner.http.put("/store/items", json={"namespace": ["notes"], "key": "k", "value": {}}).is_success
    assert ok(owner.http.get("/store/items", params=item))["namespace"] == ["keeper", "notes"]
    assert (
        ok(user(server, "other").http.post("/store/items/search", json={"namespace_prefix": []}))["items"]
        == []
    )


def test_a_permission_opens_its_reviews_within_the_tenant_and_the_run_goes_on_as_the_owner(server):
    customer, approver = user(server, "customer", "refunds"), user(server, "approver", "refunds")
    thread, review = paused(customer, "refund")
    answer = {"url": f"{review}/resume?wait=true", "json": {"resume": True}}

    assert customer.http.post(**answer).status_code == 403
    for outsider in (
        user(server, "colleague", "other"),
        user(server, "stranger", "refunds", tenant="rival"),
        user(server, "rival", "refunds", tenant="rival"),
    ):
        assert outsider.http.get(review).status_code == 404
        assert outsider.http.post(**answer).status_code == 404
    assert approver.http.get(thread.path).status_code == 200
    assert approver.http.post(f"{thread.path}/runs", json={"input": {"text": "mine"}}).status_code == 404

    assert ok(approver.http.post(**answer))["answer"]["by"] == "approver"
    assert thread.get()["values"]["user"]["identity"] == "customer"


def test_other_reviews_take_the_reviewer_permission_and_the_audit_that_of_an_admin(server):
    thread, review = paused(user(server, "asker"), "ask")
    holder, reviewer = user(server, "holder", "refunds"), user(server, "helper", "waypost:reviewer")
    assert holder.http.get(review).status_code == 404
    assert holder.http.get(thread.path).status_code == 404
    assert (
        reviewer.http.post(f"{thread.path}/runs/wait", json={"command": {"resume": "yes"}}).json()["answer"]
        == "yes"
    )

    assert reviewer.http.get("/audit").status_code == 403
    entries = ok(user(server, "auditor", "waypost:admin").http.get("/audit", params={"thread_id": thread.id}))
    assert {entry["actor"] for entry in entries["items"]} == {"asker", "helper"}


def test_keys_work_beside_the_handlers(server):
    thread = Thread(user(server, "beside"))
    client = key_holder(server, "a client")
    own = Thread(client)
    assert found(client) == {own.id}
    assert key_holder(server, "an admin", "admin").http.delete(thread.path).status_code == 204


def test_a_browser_signs_in_with_the_projects_token_and_is_out_when_that_is_void(server):
    person, browser = user(server, "surfer", "refunds"), Person(server)
    assert browser.http.post("/session", json={"api_key": "nonsense"}).status_code == 401
    ok(browser.http.post("/session", json={"api_key": person.token}))
    assert ok(browser.http.get("/session")) == {
        "identity": "surfer",
        "role": "user",
        "permissions": ["refunds"],
        "credentials_required": True,
    }
    assert browser.http.post("/threads").status_code == 403
    assert person.secret not in everything_stored(server)

    (server.folder / person.secret).touch()
    void = browser.http.get("/session")
    assert (void.status_code, void.json()["detail"]) == (401, "That token is void.")


def test_no_credential_reaches_a_graph_the_database_a_stream_or_the_log(server):
    person, holder, browser = user(server, "private"), key_holder(server, "private key"), Person(server)
    ok(browser.http.post("/session", json={"api_key": holder.key}))
    browser.http.headers["x-waypost-csrf"] = "1"
    seen = []
    for caller in (holder, browser, person):
        thread = Thread(caller, "ask")
        modes = {"stream_mode": ["values", "debug", "checkpoints", "tasks"]}
        seen += thread.stream(input={"text": "a marker"}, **modes)
        seen += thread.stream(command={"resume": True}, **modes)
        seen += [thread.get("/runs"), ok(caller.http.post(f"{thread.path}/history"))]
    assert thread.get()["values"]["user"] == {
        "identity": "private",
        "permissions": [],
        "tenant": "acme",
        "upstream": {"region": "eu"},
    }
    assert (
        server.http.post("/threads", headers={"authorization": f"Bearer crash{person.secret}"}).status_code
        == 500
    )

    everything = f"{seen}\n{everything_stored(server)}\n{server.log()}"
    assert "a marker" in everything_stored(server)
    assert "tenants.py, line 14: KeyError" in server.log()
    for credential in (person.secret, holder.key, browser.http.cookies["waypost_session"]):
        assert credential not in everything


def test_the_openapi_document_has_the_projects_scheme(server):
    document = ok(user(server, "reader").http.get("/openapi.json"))
    assert document["components"]["securitySchemes"]["Tenant"]["bearerFormat"] == "tenant"
    assert document["security"][:2] == [{"Tenant": []}, {"ApiKey": []}]
    assert document["paths"]["/ok"]["get"]["security"] == []
