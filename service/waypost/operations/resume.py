"""Answers a review by its id. The checks and the run are those of the protocol's `command.resume`."""

from uuid import uuid4

from waypost.db.audit import answer_entry
from waypost.db.lifecycle import NewRun
from waypost.db.reviews import get_review
from waypost.db.threads import get_thread
from waypost.domain.access import EVERYTHING, Caller
from waypost.domain.review_request import ResumeBody
from waypost.domain.reviews import Answer, Review
from waypost.domain.runs import Run
from waypost.operations.answers import admit_answers, already_closed
from waypost.operations.enqueue import Started, enqueue
from waypost.operations.idempotency import Idempotency
from waypost.operations.reviews import review_to_answer
from waypost.operations.run_specs import continuation
from waypost.operations.service import Service
from waypost.operations.threads import thread_not_found


async def resume_review(
    service: Service, caller: Caller, review_id: str, body: ResumeBody, idempotency_key: str | None = None
) -> tuple[Review, Started]:
    """Returns the review as this answer left it, so that a retry gets the first reply."""
    idempotency = None
    if idempotency_key:
        idempotency = Idempotency.of(caller, idempotency_key, f"{review_id} {body.model_dump_json()}")

    async def decide() -> NewRun | Run:
        review = await review_to_answer(service, caller, review_id)
        # After the review was read: if an earlier try has answered it, its run is then in sight.
        if idempotency and (earlier := await idempotency.earlier_run(service)):
            return earlier
        if review.status != "pending":
            raise already_closed(review)
        new = await answering_run(service, caller, Answer(review, body.resume, body.comment))
        new.spec.stream_mode = body.stream_mode or new.spec.stream_mode
        if idempotency:
            new.run_id, new.request_digest = idempotency.run_id, idempotency.request_digest
        return new

    started = await enqueue(service, decide)
    return (await answer_entry(service.db, review_id, started.run.run_id)).review_then(), started


async def answering_run(service: Service, caller: Caller, answer: Answer) -> NewRun:
    review = answer.review
    await admit_answers(service, caller, [answer])
    thread = await get_thread(service.db, review.thread_id, EVERYTHING)
    if thread is None:  # deleted, or a temporary one that another answer has just brought to its end
        now = await get_review(service.db, review.review_id, EVERYTHING)
        raise already_closed(now) if now and now.closed_at else thread_not_found(review.thread_id)
    spec = continuation(caller, thread, [answer])
    return NewRun(str(uuid4()), thread, review.graph_id, caller.identity, spec, {}, answers=[answer])
