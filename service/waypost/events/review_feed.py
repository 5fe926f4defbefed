"""Follows the changes of all reviews, with one poll for all the readers in this process."""

import asyncio
import re
from collections.abc import AsyncIterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

from waypost.db.audit import Snapshot, changes_between, take_snapshot
from waypost.db.pool import Database, patiently
from waypost.domain.audit import AuditEntry
from waypost.domain.errors import Invalid

_POLL_SECONDS = 0.2
_PAGE = 200
_SNAPSHOT = r"[0-9]{1,11}(?:\.[0-9]{1,18})+"
_POSITION = re.compile(rf"({_SNAPSHOT})-({_SNAPSHOT})-([0-9]{{1,18}})")


@dataclass(frozen=True, slots=True)
class Position:
    """A reader has seen all that was committed by `since`, and of that until `until`, all up to `audit_id`.

    An audit id alone would not do: a lower one may be committed after a higher one has been read.
    """

    since: Snapshot
    until: Snapshot
    audit_id: int = 0

    def __str__(self) -> str:
        snapshots = ((each.epoch, each.next_xid, *each.running) for each in (self.since, self.until))
        return "-".join([*(".".join(map(str, numbers)) for numbers in snapshots), str(self.audit_id)])

    @classmethod
    def parse(cls, text: str) -> Self:
        if not (found := _POSITION.fullmatch(text)):
            raise Invalid("Last-Event-ID: it is not an id from this stream.")
        numbers = ([int(number) for number in part.split(".")] for part in found.group(1, 2))
        since, until = (Snapshot(epoch, next_xid, tuple(running)) for epoch, next_xid, *running in numbers)
        return cls(since, until, int(found[3]))


Page = tuple[Position, list[AuditEntry]]  # the entries that follow a position


class ReviewFeed:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._next_poll: asyncio.Task[Page] | None = None

    async def present(self) -> Position:
        now = await take_snapshot(self._db)
        return Position(now, now)

    async def follow(self, position: Position) -> AsyncIterator[Page]:
        entries = await self._read(position)
        while True:
            if entries:
                yield position, entries
            if len(entries) == _PAGE:
                position = replace(position, audit_id=entries[-1].audit_id)
                entries = await self._read(position)
                continue
            seen = position.until
            self._next_poll = self._next_poll or asyncio.create_task(self._poll(seen))
            position, entries = await asyncio.shield(self._next_poll)
            if position.since != seen:  # a new or slow reader, which is in step with the others after this
                position = Position(seen, position.until)
                entries = await self._read(position)

    async def _poll(self, since: Snapshot) -> Page:
        await asyncio.sleep(_POLL_SECONDS)
        self._next_poll = None  # a reader that comes later may have seen more than this snapshot will
        position = Position(since, await patiently(partial(take_snapshot, self._db)))
        return position, await self._read(position)

    async def _read(self, at: Position) -> list[AuditEntry]:
        return await patiently(partial(changes_between, self._db, at.since, at.until, at.audit_id, _PAGE))
