"""Rejoining a run's stream, and following all the runs of a thread."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import partial
from typing import Literal

import orjson

from waypost.db import thread_runs
from waypost.db.events import Position
from waypost.db.pool import patiently
from waypost.domain.access import Caller
from waypost.domain.encoding import encode
from waypost.domain.errors import Forbidden, NotFound
from waypost.domain.runs import Run
from waypost.events.filters import Frames
from waypost.events.frames import START, frame, gap, name_of, parse_id
from waypost.operations.service import Service
from waypost.operations.state import get_state
from waypost.operations.threads import get_thread

ThreadStreamMode = Literal["run_modes", "lifecycle", "state_update"]

FROM_THE_START = ("-1", "0", "-")
_END_NUMBER = 3  # of `end` among the closing frames


@dataclass(slots=True)
class Stream:
    frames: Frames
    start: str  # as an event's id, for a reader that is cut off before it has had one


async def rejoin_run(
    service: Service, run: Run, last_event_id: str | None, checkpoint_id: str | None = None
) -> Stream:
    """`checkpoint_id` names the state that the caller shows already, and so what it need not be sent."""
    position, notice = START, []
    if checkpoint_id and (not last_event_id or last_event_id in FROM_THE_START):
        position = await thread_runs.position_at_checkpoint(service.db, run, checkpoint_id) or START
    elif not last_event_id:
        position = await service.hub.present(run)
    elif (parsed := parse_id(last_event_id)) and parsed[0] == run.seq and parsed[1][0] <= run.attempt + 1:
        position = parsed[1]
    elif last_event_id not in FROM_THE_START:
        notice = [gap(run, "unknown_id", START)]

    async def frames() -> Frames:
        yield notice
        async for ready in service.hub.follow(run, position):
            yield ready

    return Stream(frames(), _event_id(run.seq, position))


async def follow_thread(
    service: Service, caller: Caller, thread_id: str, last_event_id: str | None, modes: Collection[str]
) -> Stream:
    """From the start of the current run, or after `last_event_id`, until the thread is deleted."""
    await get_thread(service, caller, thread_id)
    db, position, is_lost = service.db, START, False
    parsed = parse_id(last_event_id or "")
    if last_event_id in FROM_THE_START:
        seq = await thread_runs.seq_of_last_expired_run(db, thread_id) + 1
    elif parsed and parsed[0] <= (await thread_runs.latest_run_seqs(db, [thread_id])).get(thread_id, 0) + 1:
        seq, position = parsed
    else:
        seq, is_lost = await thread_runs.seq_before_current_run(db, thread_id) + 1, bool(last_event_id)
    frames = _ThreadFollower(service, caller, thread_id, modes).frames(seq, position, is_lost=is_lost)
    return Stream(frames, _event_id(seq, position))


@dataclass(slots=True)
class _ThreadFollower:
    service: Service
    caller: Caller
    thread_id: str
    modes: Collection[str]

    async def frames(self, seq: int, position: Position, *, is_lost: bool) -> Frames:
        """Of the run `seq` after `position`, and of all later runs."""
        service, thread_id, done = self.service, self.thread_id, seq - 1
        if is_lost:
            yield [frame("gap", encode({"reason": "unknown_id"}), seq, START)]
        try:
            while True:
                run = await patiently(partial(thread_runs.run_after, service.db, thread_id, done))
                # Asked again for each run, as the thread may have been deleted or given to someone else.
                await patiently(partial(get_thread, service, self.caller, thread_id))
                if run is None:
                    await service.thread_watch.changed(thread_id, done)
                    continue
                async for ready in self._run_frames(run, position if run.seq == seq else START):
                    yield ready
                done = run.seq
        except (NotFound, Forbidden):
            return

    async def _run_frames(self, run: Run, position: Position) -> Frames:
        is_edit = run.hidden and run.status != "rollback"
        shows_all = "run_modes" in self.modes and not is_edit
        shows_ends = shows_all or ("lifecycle" in self.modes and not is_edit)
        async for ready in self.service.hub.follow(run, position):
            if ready and name_of(ready[-1]) == "end":
                position, status = _read_end(ready[-1])
                done = {"status": "run_done", "run_id": run.run_id, "run_status": status}
                ready = [*ready[:-1], frame("metadata", encode(done), run.seq, position)]
            if shows_ends:
                yield ready if shows_all else [each for each in ready if name_of(each) == "metadata"]
        # It comes right after the run's end, which a reader that resumes may have had already.
        if "state_update" in self.modes and position[1] == _END_NUMBER:
            read = partial(get_state, self.service, self.caller, self.thread_id, None, subgraphs=False)
            update = {"thread_id": self.thread_id, "state": await patiently(read)}
            yield [frame("state_update", encode(update), run.seq, (position[0], _END_NUMBER + 1))]


def _event_id(seq: int, position: Position) -> str:
    return f"{seq}-{position[0]}-{position[1]}"


def _read_end(end: bytes) -> tuple[Position, str]:
    fields = dict(line.split(": ", 1) for line in end.decode().strip().split("\r\n"))
    parsed = parse_id(fields["id"])
    assert parsed is not None
    return parsed[1], orjson.loads(fields["data"])["status"]
