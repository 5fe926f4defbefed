"""The service is never open to the network, nor to other sites' pages. Every request goes to 127.0.0.1."""

import re

import pytest

from tests.access.callers import KEYS_CONFIG, Person, key_holder
from tests.support.threads import ok


@pytest.fixture(scope="module")
def server(module_serve):
    return module_serve(KEYS_CONFIG)


def create_thread(server, **headers):
    return server.http.post("/threads", headers=headers, content="{}")


@pytest.mark.parametrize(
    "origin",
    [
        "https://example.org",
        "null",
        "http://localhost.example.org",
        "http://127.0.0.1.example.org:80",
        "http://xlocalhost",
    ],
)
def test_another_sites_page_is_refused_before_anything_happens(server, origin):
    before = server.sql("SELECT count(*) FROM waypost.threads")
    refused = create_thread(server, origin=origin)
    assert refused.status_code == 403
    assert server.sql("SELECT count(*) FROM waypost.threads") == before

    preflight = server.http.options(
        "/threads", headers={"origin": origin, "access-control-request-method": "POST"}
    )
    assert not any("access-control-allow-origin" in each.headers for each in (refused, preflight))


@pytest.mark.parametrize(
    "origin", ["http://localhost:3000", "http://127.0.0.1:5173", "https://desk.example.com"]
)
def test_local_and_configured_pages_may_call(server, origin):
    asking = {"access-control-request-method": "POST", "access-control-request-headers": "x-api-key"}
    preflight = server.http.options("/threads", headers={"origin": origin, **asking})
    created = create_thread(server, origin=origin)
    for response in (preflight, created):
        assert (response.status_code, response.headers["access-control-allow-origin"]) == (200, origin)
    assert "content-location" in created.headers["access-control-expose-headers"]


@pytest.mark.parametrize(
    "host", ["example.org", "localhost.example.org:80", "127.0.0.1.example.org", "10.0.0.1"]
)
def test_a_name_that_was_pointed_at_this_machine_is_refused(server, host):
    assert server.http.get("/reviews", headers={"host": host}).status_code == 403
    same_origin = {"origin": f"http://{host}", "sec-fetch-site": "same-origin"}
    assert create_thread(server, host=host, **same_origin).status_code == 403


@pytest.mark.parametrize("host", ["localhost", "[::1]:8123", "app.localhost:8123"])
def test_this_machines_own_names_are_served(server, host):
    assert create_thread(server, host=host).status_code == 200


def test_beyond_loopback_an_admin_key_is_made_shown_once_and_required(serve):
    server = serve(KEYS_CONFIG, args=["--host", "0.0.0.0"])
    (key,) = re.findall(r"wp_[\w-]{43}", server.log())
    admin, by_name = Person(server, key=key), {"host": "waypost.example.com"}
    assert create_thread(server).status_code == 401
    assert create_thread(server, **by_name).status_code == 401
    assert ok(admin.http.get("/session", headers=by_name))["role"] == "admin"
    assert create_thread(admin, **by_name, origin="https://waypost.example.com").status_code == 200
    assert create_thread(admin, **by_name, origin="https://example.org").status_code == 403

    # Not even with every key revoked is another made, or none asked for.
    server.sql("UPDATE waypost.api_keys SET revoked_at = now()")
    server.stop()
    server.start()
    assert re.findall(r"wp_[\w-]{43}", server.log()) == [key]
    assert create_thread(server).status_code == 401
    assert create_thread(key_holder(server, "next")).status_code == 200
