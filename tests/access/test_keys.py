"""Keys and sessions, on two replicas of one database."""

import pytest

from tests.access.callers import KEYS_CONFIG, Person, everything_stored, key_holder
from tests.support.sse import sse_events
from tests.support.threads import Thread, ok

CSRF = {"x-waypost-csrf": "1"}


@pytest.fixture(scope="module")
def replicas(module_serve):
    first = module_serve(KEYS_CONFIG, wait=False)
    second = module_serve(KEYS_CONFIG, database_url=first.database_url)
    first.wait_until_up()
    return first, second


@pytest.fixture
def server(replicas):
    return replicas[0]


def signed_in(server, key):
    browser = Person(server)
    ok(browser.http.post("/session", json={"api_key": key}))
    return browser


def test_the_first_key_closes_every_replica_and_revoking_it_does_not_reopen_them(replicas):
    for replica in replicas:
        assert ok(replica.http.get("/session", headers={"x-api-key": "ignored"})) == {
            "identity": "local",
            "role": "admin",
            "permissions": [],
            "credentials_required": False,
        }

    created = replicas[0].cli(
        "keys", "create", "王@example.com", "--role", "reviewer", "--permission", "refunds"
    )
    (key,) = created.stdout.splitlines()
    for replica in replicas:
        assert replica.http.get("/session").status_code == 401
        assert replica.http.get("/ok").status_code == 200
        for headers in (
            {"x-api-key": key},
            {"authorization": f"bearer {key}"},
            {"authorization": f"Bearer {key}", "x-api-key": "lsv2_from_the_environment"},
        ):
            session = ok(replica.http.get("/session", headers=headers))
            assert (session["identity"], session["permissions"]) == ("王@example.com", ["refunds"])
    assert key not in everything_stored(replicas[0])

    assert replicas[0].cli("keys", "revoke", "王@example.com").returncode == 0
    for replica in replicas:
        assert replica.http.get("/session", headers={"x-api-key": key}).status_code == 401
        assert replica.http.get("/session").status_code == 401


def test_a_key_that_follows_a_revoked_one_has_its_threads(server):
    thread = Thread(key_holder(server, "rotated"))
    again = server.cli("keys", "create", "rotated", "--role", "client")
    assert (again.returncode, again.stdout) == (1, "")
    assert "revoke it first" in again.stderr

    server.sql("UPDATE waypost.api_keys SET revoked_at = now() WHERE name = 'rotated'")
    created = server.cli("keys", "create", "rotated", "--role", "client")
    assert "had a key before" in created.stderr
    assert Person(server, key=created.stdout.strip()).http.get(thread.path).status_code == 200

    listed = server.cli("keys", "list").stdout
    assert [line.split()[-1] == "-" for line in listed.splitlines() if line.startswith("rotated")] == [
        False,
        True,
    ]
    assert "wp_" not in listed


@pytest.mark.parametrize("name", ["Local", "system:deadline", "admin\u200b", "project-user"])
def test_a_name_that_stands_for_someone_else_is_refused(server, name):
    server.sql("INSERT INTO waypost.threads (thread_id, owner) VALUES (gen_random_uuid(), 'project-user')")
    refused = server.cli("keys", "create", name, "--role", "client")
    assert (refused.returncode, refused.stdout) == (1, "")
    assert refused.stderr.startswith("Error: NAME: ")


@pytest.mark.parametrize("key", ["", "wp_", "wp_" + "a" * 43, "é", "a\nb"])
def test_a_wrong_key_gets_no_session(server, key):
    key_holder(server, f"bystander {key.encode().hex()}")
    refused = Person(server).http.post("/session", json={"api_key": key})
    assert refused.status_code == 401
    assert "set-cookie" not in refused.headers


def test_a_revoked_key_gets_nothing_more_from_a_stream_that_it_had_opened(server):
    reviewer, client = key_holder(server, "watcher", "reviewer"), key_holder(server, "asker")
    with reviewer.http.stream("GET", "/reviews/stream") as response:
        events = (event for event in sse_events(response) if "secret" in str(event.data))
        Thread(client, "ask").wait(input={"text": "secret before"})
        assert "secret before" in str(next(events).data)

        assert server.cli("keys", "revoke", "watcher").returncode == 0
        Thread(client, "ask").wait(input={"text": "secret after"})
        assert next(events, None) is None


def test_a_session_works_on_any_replica_and_writes_only_with_the_header(replicas):
    holder = key_holder(replicas[0], "browser")
    browser = signed_in(replicas[0], holder.key)
    elsewhere = f"{replicas[1].url}/threads"

    assert ok(browser.http.get(f"{replicas[1].url}/session"))["identity"] == "browser"
    assert browser.http.post(elsewhere).status_code == 403
    thread_id = ok(browser.http.post(elsewhere, headers=CSRF))["thread_id"]
    assert holder.http.get(f"/threads/{thread_id}").status_code == 200

    token = browser.http.cookies["waypost_session"]
    assert holder.key not in token
    assert token not in everything_stored(replicas[0])

    assert browser.http.delete("/session").status_code == 403
    assert browser.http.delete("/session", headers=CSRF).status_code == 204
    assert not browser.http.cookies
    assert replicas[1].http.get("/session", headers={"cookie": f"waypost_session={token}"}).status_code == 401


def test_the_cookie_is_for_this_site_only_and_secure_behind_https(server):
    body = {"api_key": key_holder(server, "cookies").key}

    def attributes(**headers):
        cookie = Person(server).http.post("/session", json=body, headers=headers).headers["set-cookie"]
        return {part.lower() for part in cookie.split("; ")[1:] if not part.startswith("Max-Age")}

    assert attributes() == {"httponly", "samesite=strict"}  # no path: that is left to the browser's own URL
    assert attributes(**{"x-forwarded-proto": "https"}) == {"httponly", "samesite=strict", "secure"}


def test_a_key_in_a_header_goes_before_the_cookie(server):
    browser = signed_in(server, key_holder(server, "signed in", "admin").key)
    other = {"x-api-key": key_holder(server, "in the header").key}
    assert ok(browser.http.get("/session", headers=other))["identity"] == "in the header"
    assert browser.http.get("/session", headers={"x-api-key": "wrong"}).status_code == 401


def test_a_session_ends_with_its_key_or_its_time(server):
    revoked, timed_out = (signed_in(server, key_holder(server, name).key) for name in ("leaver", "idler"))
    server.sql("UPDATE waypost.api_keys SET revoked_at = now() WHERE name = 'leaver'")
    key_holder(server, "leaver")
    assert revoked.http.get("/session").status_code == 401
    assert timed_out.http.get("/session").status_code == 200

    server.sql("UPDATE waypost.sessions SET expires_at = now()")
    assert timed_out.http.get("/session").status_code == 401
    signed_in(server, key_holder(server, "next").key)
    assert len(server.sql("SELECT digest FROM waypost.sessions")) == 1
