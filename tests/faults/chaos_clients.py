"""Clients that do as the docs say: any replica, a key on each run, and a rejoin after each drop."""

import asyncio
import random
from dataclasses import dataclass, field

import httpx

from tests.support.sse import sse_events

_PATIENCE = httpx.Timeout(5)  # a frozen replica says nothing, not even a heartbeat
_AGAIN = (429, 503)


@dataclass
class Story:
    """What one thread's client did, and was told."""

    thread_id: str
    turns: list = field(default_factory=list)  # the inputs, in the order of their acceptance
    answers: dict = field(default_factory=dict)  # by turn: those that were accepted
    runs: list = field(default_factory=list)
    streams: dict = field(default_factory=dict)  # by run: its events, over all reconnects
    cancelled: bool = False
    rejoins: int = 0
    surprise: str | None = None  # a reply that the docs do not allow, which ended the story


class Client:
    def __init__(self, http, urls, seed, number):
        self.story = Story(f"order-{number}")
        self._http, self._urls = http, urls
        self._chance = random.Random(f"{seed}/{number}")
        self._routes = random.Random(f"{seed}/{number}/routes")  # apart, so that retries change no plan
        self._path = f"/threads/{self.story.thread_id}"

    async def play(self):
        try:
            await self._play()
        except (AssertionError, KeyError) as error:
            self.story.surprise = repr(error)

    async def _play(self):
        await self._ask("POST", "/threads", {"thread_id": self.story.thread_id, "if_exists": "do_nothing"})
        plots = [self._plain, self._queued, self._paused, self._cancelled]
        for plot in self._chance.choices(plots, weights=[3, 2, 4, 1], k=self._chance.randint(1, 3)):
            await plot()

    async def _plain(self):
        await self._follow(await self._turn())

    async def _queued(self):
        await asyncio.gather(*map(self._follow, [await self._turn() for _ in range(3)]))

    async def _paused(self):
        run_id = await self._turn(asks=True)
        await self._follow(run_id)
        (question,) = (await self._join(run_id))["__interrupt__"]
        rivals = {
            answer: self._start(f"{run_id}/{answer}", {"command": {"resume": {question["id"]: answer}}})
            for answer in ("yes", "no")
        }
        accepted = dict(zip(rivals, await asyncio.gather(*rivals.values()), strict=True))
        self.story.answers[question["value"]] = [answer for answer, run in accepted.items() if run]
        await asyncio.gather(*map(self._follow, filter(None, accepted.values())))

    async def _cancelled(self):
        self.story.cancelled = True
        run_id, action = await self._turn(), self._chance.choice(["interrupt", "rollback"])
        await asyncio.sleep(self._chance.uniform(0, 0.6))
        await self._ask("POST", f"{self._path}/runs/{run_id}/cancel?action={action}", expected=(404, 409))
        await self._stream(run_id)

    async def _turn(self, asks=False):
        turn = {"turn": len(self.story.turns), "asks": asks, "seconds": self._chance.uniform(0, 0.8)}
        self.story.turns.append(turn)
        durability = self._chance.choice(["async", "sync"])
        run_id = await self._start(f"{self._path}/{turn['turn']}", {"input": turn, "durability": durability})
        assert run_id, f"{self._path}: the turn was refused"
        return run_id

    async def _start(self, key, body):
        body = {"assistant_id": "orders", "stream_mode": ["custom", "values"], **body}
        reply = await self._ask("POST", f"{self._path}/runs", body, {"Idempotency-Key": key}, expected=(409,))
        if run_id := reply.json().get("run_id") if reply.is_success else None:
            self.story.runs.append(run_id)
        return run_id

    async def _follow(self, run_id):
        await (self._stream(run_id) if self._chance.random() < 0.7 else self._join(run_id))

    async def _join(self, run_id):
        return (await self._ask("GET", f"{self._path}/runs/{run_id}/join")).json()

    async def _stream(self, run_id):
        events = []
        while not events or events[-1].event != "end":
            self.story.rejoins += bool(events)
            headers = {"Last-Event-ID": events[-1].id if events else "-1"}
            events += await self._some_events(f"{self._path}/runs/{run_id}/stream", headers)
        self.story.streams[run_id] = events

    async def _some_events(self, path, headers):
        """Those that come before the connection breaks, or before the client drops it."""
        received, enough = b"", self._routes.randint(1, 15)
        try:
            async with self._http.stream("GET", self._url(path), headers=headers, timeout=_PATIENCE) as reply:
                if reply.status_code in _AGAIN:
                    raise httpx.TransportError("not now")
                assert reply.is_success, f"{path}: {reply.status_code} {await reply.aread()}"
                async for chunk in reply.aiter_bytes():
                    received += chunk
                    if received.count(b"\nid: ") >= enough:
                        break
        except httpx.TransportError:
            await asyncio.sleep(0.2)
        return list(sse_events(httpx.Response(200, content=received)))[:enough]

    async def _ask(self, method, path, body=None, headers=None, expected=()):
        while True:
            try:
                reply = await self._http.request(
                    method, self._url(path), json=body, headers=headers, timeout=_PATIENCE
                )
                if reply.status_code not in _AGAIN:
                    assert reply.is_success or reply.status_code in expected, f"{path}: {reply} {reply.text}"
                    return reply
            except httpx.TransportError:
                pass
            await asyncio.sleep(0.2)

    def _url(self, path):
        return self._routes.choice(self._urls) + path
