"""Reads server-sent events from an httpx response."""

import json
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Event:
    event: str
    data: Any
    id: str | None  # only what this event itself carried, so that tests can see a missing id


def sse_events(response):
    """Yield each event as it arrives, from a streamed or a finished response. Heartbeats are skipped."""
    assert response.is_success, f"{response.status_code}: {response.read().decode()}"
    fields = {}
    for line in _lines(response):
        if line:
            name, _, value = line.partition(":")
            fields.setdefault(name, []).append(value.removeprefix(" "))
            continue
        if "event" in fields or "data" in fields:
            data = "\n".join(fields.get("data", []))
            yield Event(
                event=fields.get("event", ["message"])[-1],
                data=json.loads(data) if data else None,
                id=fields.get("id", [None])[-1],
            )
        fields = {}


def _lines(response):
    """httpx's own `iter_lines` also splits at U+2028 and the like, which JSON strings may hold."""
    unfinished = b""
    for chunk in response.iter_bytes():
        *lines, unfinished = (unfinished + chunk).split(b"\n")
        for line in lines:
            yield line.removesuffix(b"\r").decode()
