"""`Idempotency-Key`. The run's id derives from the key, so the table's primary key is what stops a second run."""

import hashlib
from dataclasses import dataclass
from uuid import UUID, uuid5

from waypost.db.runs import get_run
from waypost.domain.access import EVERYTHING, Caller
from waypost.domain.errors import Invalid
from waypost.domain.runs import Run
from waypost.operations.service import Service

_NAMESPACE = UUID("8f0c1f0e-5d0b-4c39-9d55-2f6f3f1b7a41")


@dataclass(frozen=True, slots=True)
class Idempotency:
    run_id: str
    request_digest: str

    @classmethod
    def of(cls, caller: Caller, key: str, request: str) -> "Idempotency":
        run_id = uuid5(_NAMESPACE, repr((caller.identity, key)))
        return cls(str(run_id), hashlib.sha256(request.encode()).hexdigest())

    async def earlier_run(self, service: Service) -> Run | None:
        run = await get_run(service.db, self.run_id, EVERYTHING)
        if run and run.request_digest != self.request_digest:
            raise Invalid("Idempotency-Key: it was used before, for a different request.")
        return run


def thread_id_for(run_id: str) -> str:
    """For a run that came with no thread. A repeated request gets the same one."""
    return str(uuid5(_NAMESPACE, run_id))
