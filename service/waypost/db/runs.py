"""Reading runs, and what is needed to decide on a new one."""

from dataclasses import dataclass

from waypost.db.conditions import Conditions
from waypost.db.pool import Database
from waypost.db.threads import visible
from waypost.domain.access import Scope
from waypost.domain.assistants import Assistant
from waypost.domain.reviews import Review
from waypost.domain.runs import Run, RunStatus
from waypost.domain.threads import Thread


@dataclass(slots=True)
class Surroundings:
    thread: Thread | None
    thread_id_taken: bool  # also by a thread that the caller cannot see
    assistant: Assistant | None
    reviews: list[Review]  # the latest one of each of the thread's questions
    presumed: bool = False  # and not read


async def get_surroundings(
    db: Database, thread_id: str, scope: Scope, assistant_id: str | None
) -> Surroundings:
    where = visible(scope)
    found = await db.value(
        f"""
        SELECT json_build_array(
            (SELECT to_jsonb(thread) - 'state' - 'searchable' WHERE {where}),
            thread.thread_id IS NOT NULL,
            (SELECT to_json(assistant) FROM waypost.assistants assistant WHERE assistant_id = %s::uuid),
            (SELECT json_agg(review) FROM jsonb_array_elements(thread.questions) question, LATERAL (
                SELECT * FROM waypost.reviews WHERE thread_id = thread.thread_id AND interrupt_id = question ->> 'id'
                ORDER BY seq DESC LIMIT 1) review))
        FROM (SELECT) one LEFT JOIN waypost.threads thread ON thread_id = %s
        """,
        [*where.params, assistant_id, thread_id],
        prepare=True,
    )
    thread, taken, assistant, reviews = found
    return Surroundings(
        Thread.model_validate(thread) if thread else None,
        taken,
        Assistant.model_validate(assistant) if assistant else None,
        [Review.model_validate(review) for review in reviews or ()],
    )


async def get_run(db: Database, run_id: str, scope: Scope, thread_id: str | None = None) -> Run | None:
    """Hidden runs too, and those of a temporary thread that is done."""
    where = (
        Conditions().add("run_id = %s", run_id).add_if_given("thread_id = %s", thread_id).thread_within(scope)
    )
    row = await db.row(
        f"SELECT run.* FROM waypost.runs run JOIN waypost.threads thread USING (thread_id) WHERE {where}",
        where.params,
        prepare=True,
    )
    return None if row is None else Run.model_validate(row)


async def list_runs(
    db: Database, thread_id: str, status: RunStatus | None, limit: int, offset: int
) -> list[Run]:
    where = Conditions().add("thread_id = %s AND NOT hidden", thread_id).add_if_given("status = %s", status)
    rows = await db.rows(
        f"SELECT * FROM waypost.runs WHERE {where} ORDER BY seq DESC LIMIT %s OFFSET %s",
        [*where.params, limit, offset],
    )
    return [Run.model_validate(row) for row in rows]


async def delete_run_if_ended(db: Database, run_id: str) -> bool:
    query = "DELETE FROM waypost.runs WHERE run_id = %s AND ended_at IS NOT NULL RETURNING run_id"
    return await db.row(query, (run_id,)) is not None
