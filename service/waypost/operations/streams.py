"""Rejoining a run's stream."""

from collections.abc import AsyncIterator, Collection
from typing import get_args

import orjson

from waypost.domain.errors import Invalid
from waypost.domain.runs import Run, StreamMode
from waypost.events.frames import START, gap, name_of, parse_id
from waypost.operations.service import Service

FROM_THE_START = ("-1", "0", "-")
_NEVER_FILTERED = ("gap", "error", "end")


def parse_modes(given: list[str], known: Collection[str] = get_args(StreamMode)) -> set[str]:
    """Clients repeat the parameter, send it empty, or send a JSON list in it."""
    modes: list[str] = []
    for each in filter(None, given):
        try:
            modes += orjson.loads(each) if each.startswith("[") else [each]
        except orjson.JSONDecodeError:
            modes.append(each)
    if unknown := [mode for mode in modes if mode not in known]:
        raise Invalid(f"stream_mode: `{unknown[0]}` is not one of {', '.join(known)}.")
    return set(modes)


async def rejoin_run(
    service: Service, run: Run, last_event_id: str | None, modes: set[str]
) -> AsyncIterator[list[bytes]]:
    position, notice = START, []
    if not last_event_id:
        position = await service.hub.present(run)
    elif (parsed := parse_id(last_event_id)) and parsed[0] == run.seq and parsed[1][0] <= run.attempt + 1:
        position = parsed[1]
    elif last_event_id not in FROM_THE_START:
        notice = [gap(run, "unknown_id", START)]
    names = {*_NEVER_FILTERED, *(mode.removesuffix("-tuple") for mode in modes)}

    async def frames() -> AsyncIterator[list[bytes]]:
        yield notice
        async for ready in service.hub.follow(run, position):
            yield [frame for frame in ready if _mode_of(frame) in names] if modes else ready

    return frames()


def _mode_of(frame: bytes) -> str:
    return name_of(frame).partition("|")[0].partition("/")[0]
