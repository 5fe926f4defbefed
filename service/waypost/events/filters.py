"""Narrows a stream to some modes or namespaces. Events about the run as a whole always pass."""

from collections.abc import AsyncIterator, Collection
from functools import lru_cache
from typing import get_args

from waypost.domain.runs import StreamMode
from waypost.events.frames import name_of

Frames = AsyncIterator[list[bytes]]

_NEVER_FILTERED = ("gap", "error", "end", "command")
_GRAPH_OUTPUT = frozenset(get_args(StreamMode))
_SUBAGENT = "tools:"  # how the namespace of a graph that a tool has called begins


def filtered(frames: Frames, modes: Collection[str] = (), namespaces: Collection[str] = ()) -> Frames:
    """An empty collection lets everything pass."""
    if not modes and not namespaces:
        return frames
    wanted = {*_NEVER_FILTERED, *(mode.removesuffix("-tuple") for mode in modes)}

    @lru_cache(maxsize=256)
    def passes(name: str) -> bool:
        kind, _, ns = name.partition("|")
        mode = kind.partition("/")[0]
        if modes and mode not in wanted:
            return False
        return (
            not namespaces
            or mode not in _GRAPH_OUTPUT
            or any(_shows_in(each, mode, ns) for each in namespaces)
        )

    return ([frame for frame in ready if passes(name_of(frame))] async for ready in frames)


def _shows_in(wanted: str, mode: str, ns: str) -> bool:
    """A namespace shows what happens in and below it, but of its subagents only their start and end."""
    outer, inner = (each.split("|") if each else [] for each in (wanted, ns))
    if inner[: len(outer)] != outer:
        return False
    below = inner[len(outer) :]
    return bool(below) if mode == "lifecycle" else not any(part.startswith(_SUBAGENT) for part in below)
