"""What `adopt` and `export` share: a tally, and a few threads under way at a time."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, field

from waypost.domain.errors import Unavailable

AT_ONCE = 4


class Skipped(Exception):
    """Says why a thread is left as it is."""


@dataclass(slots=True)
class Report:
    on_problem: Callable[[str, str], None]  # a thread's id, and what is the matter
    counts: Counter[str] = field(default_factory=Counter)

    def add(self, outcome: str, thread_id: str, problem: str) -> None:
        self.counts[outcome] += 1
        self.on_problem(thread_id, problem)

    async def tally(self, thread_ids: Iterable[str], move: Callable[[str], Awaitable[str]]) -> None:
        """`move` names its outcome. One thread that fails does not stop the others."""
        remaining = iter(thread_ids)

        async def work() -> None:
            for thread_id in remaining:
                try:
                    outcome = await move(thread_id)
                except Unavailable:
                    raise
                except Skipped as reason:
                    self.add("skipped", thread_id, str(reason))
                except Exception as error:
                    self.add("failed", thread_id, f"{type(error).__name__}: {error}")
                else:
                    self.counts[outcome] += 1

        await asyncio.gather(*(work() for _ in range(AT_ONCE)))
