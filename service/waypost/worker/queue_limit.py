"""The limit on waiting runs over all threads, checked in memory against a recent count."""

import time
from collections import Counter

from waypost.db.census import waiting_runs_by_caller
from waypost.db.pool import Database
from waypost.domain.errors import Overloaded
from waypost.runtime.memo import Memo
from waypost.worker.meters import REFUSED_RUNS

_TRUSTED_SECONDS = 1  # to admit a run
_FRESH_SECONDS = 0.1  # to refuse one


class QueueLimit:
    """A caller may have as many runs waiting as there are places free, so some are always left for others."""

    def __init__(self, db: Database, most: int) -> None:
        self._db = db
        self._most = most
        self._counting: Memo[None] = Memo(_FRESH_SECONDS, 1)
        self._by_caller: Counter[str] = Counter()
        self._total = 0
        self._trusted_until = 0.0

    async def take_place(self, caller: str) -> None:
        if time.monotonic() > self._trusted_until or not self._has_place(caller):
            await self._counting.get(None, self._count)
        if not self._has_place(caller):
            REFUSED_RUNS.labels("overall").inc()
            raise Overloaded(
                f"The queue has no room: {self._by_caller[caller]} of your runs are waiting, "
                f"which is your share of the limit of {self._most}. Try again later."
            )
        self._by_caller[caller] += 1
        self._total += 1

    def _has_place(self, caller: str) -> bool:
        return self._by_caller[caller] < self._most - self._total

    async def _count(self) -> None:
        self._by_caller = Counter(await waiting_runs_by_caller(self._db))
        self._total = self._by_caller.total()
        self._trusted_until = time.monotonic() + _TRUSTED_SECONDS
