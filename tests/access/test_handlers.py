"""The forms that a project's `Auth` may take, called without a server."""

import asyncio
from dataclasses import dataclass
from types import SimpleNamespace

import pytest
from langgraph_sdk import Auth
from pydantic import BaseModel
from starlette.requests import Request

from waypost.domain.access import Caller
from waypost.domain.errors import Forbidden, StartupError, Unauthenticated
from waypost.domain.project import AuthConfig
from waypost.runtime.auth import HandlerFailed, ProjectAuth

SOMEONE = Caller("someone", "user")


def loaded(auth, **config):
    project = SimpleNamespace(load=lambda _: auth, explain=lambda error, _: repr(error))
    return ProjectAuth(project, AuthConfig(path="./auth.py:auth", **config))


def authenticating(handler):
    auth = Auth()
    auth.authenticate(handler)
    return auth


def request(path="/threads/7", query="", **headers):
    return Request(
        {
            "type": "http",
            "method": "PATCH",
            "path": path,
            "path_params": {"thread_id": "7"},
            "query_string": query.encode(),
            "headers": [(name.replace("_", "-").encode(), value.encode()) for name, value in headers.items()],
        }
    )


async def test_authenticate_gets_each_parameter_that_it_names():
    got = {}

    async def handler(request, path, method, path_params, query_params, headers, authorization, other=1):
        got.update(locals(), request=request.method)
        del got["got"]
        return "someone"

    assert await loaded(authenticating(handler)).authenticate(request(query="a=b", x="y")) == SOMEONE
    assert got == {
        "request": "PATCH",
        "path": "/threads/7",
        "method": "PATCH",
        "path_params": {"thread_id": "7"},
        "query_params": {"a": "b"},
        "headers": {b"x": b"y"},
        "authorization": None,
        "other": 1,
    }


@dataclass(slots=True)
class Slotted:
    identity: str
    permissions: tuple
    team: str


class Model(BaseModel):
    identity: int
    permissions: set[str]
    team: str


class WithProperties:
    identity = property(lambda self: "7")
    permissions = property(lambda self: ["p"])

    def __init__(self):
        self.team, self._hidden = "blue", "x"

    def is_on(self, team):
        return team == self.team


@pytest.mark.parametrize(
    "user",
    [Slotted("7", ("p",), "blue"), Model(identity=7, permissions={"p"}, team="blue"), WithProperties()],
)
async def test_authenticate_may_return_an_object(user):
    caller = await loaded(authenticating(lambda: user)).authenticate(request())
    assert caller == Caller("7", "user", ("p",), {"team": "blue"})


async def test_a_handler_can_call_the_methods_of_the_users_object():
    auth = authenticating(WithProperties)

    @auth.on
    async def by_team(ctx, value):
        return ctx.user.is_on(value["team"]) and ctx.user.is_authenticated and ctx.user.display_name == "7"

    project_auth = loaded(auth)
    caller = await project_auth.authenticate(request())
    assert await project_auth.authorize(caller, "threads", "read", {"team": "blue"}) is None
    with pytest.raises(Forbidden):
        await project_auth.authorize(caller, "threads", "read", {"team": "red"})


@pytest.mark.parametrize(
    ("user", "error"),
    [
        (None, Unauthenticated),
        (False, Unauthenticated),
        ("", Unauthenticated),
        ({"id": "x"}, Unauthenticated),
        ({"identity": True}, HandlerFailed),
        ({"identity": "x", "permissions": "refunds"}, HandlerFailed),
    ],
)
async def test_what_is_no_user_lets_nobody_in(user, error):
    with pytest.raises(error):
        await loaded(authenticating(lambda: user)).authenticate(request())


@pytest.mark.parametrize("verdict", [0, "", [], {"owner": {"$ne": "x"}}, {"$or": []}])
async def test_what_is_no_verdict_allows_nothing(verdict):
    auth = authenticating(lambda: "someone")

    @auth.on
    async def handler(ctx, value):
        return verdict

    with pytest.raises(HandlerFailed):
        await loaded(auth).authorize(SOMEONE, "threads", "read", {})


@pytest.mark.parametrize(
    ("auth", "cause"),
    [
        (object(), "not a `langgraph_sdk.Auth`"),
        (Auth(), "no `@auth"),
        (authenticating(lambda token: ""), "`token`"),
    ],
)
def test_an_auth_that_cannot_work_stops_the_start(auth, cause):
    with pytest.raises(StartupError, match=cause):
        loaded(auth)


@pytest.mark.parametrize(
    "sent",
    [
        {"x_api_key": "open-sesame"},
        {"x_team_token": "open-sesame"},
        {"cookie": "lang=en; sid=open-sesame"},
        {"authorization": "Basic dTpvcGVuLXNlc2FtZQ=="},
        {"query": "access_token=open-sesame"},
    ],
)
async def test_a_credential_is_not_kept_wherever_it_came_from(sent):
    facts = {"lang": "en", "tenant": "a-long-tenant-name", "max_tokens": 5, "token_type": "bearer"}
    user = {"identity": "u", **facts, "seen": ["open-sesame", 1], "note": "it was open-sesame"}
    caller = await loaded(authenticating(lambda: user)).authenticate(
        request(x_tenant=facts["tenant"], **sent)
    )
    assert caller.details == facts | {"seen": [1]}
    assert "sesame" not in repr(caller)


async def test_the_cache_spares_calls_but_never_gives_out_anothers_entry():
    calls = []

    async def handler(authorization):
        calls.append(authorization)
        assert authorization != "bad"
        return authorization

    auth = loaded(authenticating(handler), cache={"cache_keys": ["X-User"], "max_size": 2})
    await asyncio.gather(
        *(auth.authenticate(request(x_user="1", authorization="a", x=str(n))) for n in range(3))
    )
    assert calls == ["a"]
    assert (await auth.authenticate(request(x_user="1", authorization="b"))).identity == "b"
    for _ in range(2):
        await auth.authenticate(request(authorization="unlisted"))
    await auth.authenticate(request(x_user="1", authorization="c"))
    await auth.authenticate(request(x_user="1", authorization="a"))
    for _ in range(2):
        with pytest.raises(Unauthenticated):
            await auth.authenticate(request(x_user="1", authorization="bad"))
    assert calls == ["a", "b", "unlisted", "unlisted", "c", "a", "bad", "bad"]


async def test_the_cache_lapses_and_tells_paths_apart_if_the_handler_reads_them():
    calls = []
    handler = authenticating(lambda path: calls.append(path) or "someone")
    lasting, brief = loaded(handler, cache={"ttl_seconds": 600}), loaded(handler, cache={"ttl_seconds": 1e-9})
    for auth, path in ((lasting, "/a"), (lasting, "/a"), (lasting, "/b"), (brief, "/c"), (brief, "/c")):
        await auth.authenticate(request(path))
    assert calls == ["/a", "/b", "/c", "/c"]
