"""Events as SSE frames. An id is `<run>-<attempt>-<number>`, so it keeps its meaning after a crash."""

import re
from functools import lru_cache

from waypost.db.events import Position
from waypost.domain.encoding import encode
from waypost.domain.failures import Failure
from waypost.domain.runs import Run

START: Position = (0, 0)
_END_OF_FRAME = b"\r\n\r\n"
_ID = re.compile(r"(\d{1,18})-(\d{1,9})-(\d{1,9})", re.ASCII)


def frame(name: str, data: bytes, run_seq: int, position: Position) -> bytes:
    return b"event: %b\r\ndata: %b\r\nid: %d-%d-%d\r\n\r\n" % (_one_line(name), data, run_seq, *position)


def split_frames(joined: bytes) -> list[bytes]:
    return [each + _END_OF_FRAME for each in joined.split(_END_OF_FRAME)[:-1]]


def name_of(frame: bytes) -> str:
    return frame[len(b"event: ") : frame.index(b"\r\n")].decode()


def parse_id(event_id: str) -> tuple[int, Position] | None:
    """The run's `seq` and the position in its log."""
    match = _ID.fullmatch(event_id)
    return (int(match[1]), (int(match[2]), int(match[3]))) if match else None


def gap(run: Run, reason: str, position: Position) -> bytes:
    return frame("gap", encode({"reason": reason}), run.seq, position)


def closing_frames(
    run: Run, attempts: int, status: str, error: Failure | None, after: Position, *, expired: bool = False
) -> list[bytes]:
    """The events that end a stream. They come from the run's row, so they outlive its log.

    They are numbered as if of one more attempt.
    """
    events = [
        ("gap", {"reason": "expired"} if expired else None),
        ("error", error),
        ("end", {"run_id": run.run_id, "status": status}),
    ]
    return [
        frame(name, encode(data), run.seq, (attempts + 1, number))
        for number, (name, data) in enumerate(events, 1)
        if data and (attempts + 1, number) > after
    ]


@lru_cache(maxsize=1024)
def _one_line(name: str) -> bytes:
    """A name may hold a node's, which is the user's text."""
    return " ".join(name.splitlines()).encode(errors="replace")
