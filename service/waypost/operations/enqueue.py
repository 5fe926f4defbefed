"""The one way into the queue, for runs, answers and state edits alike."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from waypost.db.lifecycle import Accepted, NewRun
from waypost.domain.errors import Conflict, Overloaded
from waypost.domain.runs import Result, Run
from waypost.events.live import LiveLog
from waypost.operations.service import Service

_MAX_DECISIONS = 5


@dataclass(slots=True)
class Started:
    run: Run
    log: LiveLog | None = None  # if it began in this process

    async def result(self, service: Service) -> Result:
        return await service.hub.result(self.run, self.log)


async def enqueue(service: Service, decide: Callable[[], Awaitable[NewRun | Run]]) -> Started:
    """`decide` looks at the thread and says what to run, or finds the run that an earlier try made.

    It holds no lock. The database checks that what it relied on is still so, and if not it is asked again.
    """
    for _ in range(_MAX_DECISIONS):
        new = await decide()
        if isinstance(new, Run):
            return Started(new)
        accepted, log = await service.worker.enqueue(new)
        match accepted:
            case Accepted():
                return Started(accepted.assignment.run, log)
            case "busy" if new.spec.supersteps:
                raise Conflict(
                    "The thread has a run under way. Wait for it or cancel it, then update the state."
                )
            case "busy" if new.multitask_strategy == "reject":
                raise Conflict("The thread has a run under way, and `multitask_strategy` is `reject`.")
            case "busy":
                raise Conflict("The thread has a run under way, so there is nothing to continue yet.")
            case "being_edited":
                raise Conflict(
                    "The thread's state is being edited, so its questions are about to be replaced."
                )
            case "stale" | "would_cancel_answer":
                continue  # the next decision sees what has come in since this one
            case "key_used":
                raise Conflict("Idempotency-Key: it was used before, for a run that has been deleted.")
            case "queue_full":
                limit = service.settings.max_queued_runs_per_thread
                raise Overloaded(f"The thread has {limit} runs waiting, which is the limit.")
    raise Conflict("The thread kept changing while the request was looked at. Try again.")
