"""Routes for reviews."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Annotated, Any, Literal
from uuid import UUID

from fastapi import Depends, Header, Query, Response

from waypost.api import review_schemas as schemas
from waypost.api.errors import error_response
from waypost.api.following import SSE_DOCS, SSE_EVENT, ResultResponse, event_stream, run_links
from waypost.api.routing import Call, reply, router
from waypost.domain.audit import AuditEntry
from waypost.domain.encoding import encode, verbatim
from waypost.domain.errors import WaypostError
from waypost.domain.review_request import BulkItem, BulkResumeBody, ResumeBody
from waypost.domain.reviews import Review, ReviewFilter, ReviewStatus, review_view
from waypost.events.frames import START
from waypost.events.review_feed import Position
from waypost.operations import reviews
from waypost.operations.enqueue import Started
from waypost.operations.resume import resume_review

routes = router("Reviews")

IdempotencyKey = Annotated[str | None, Header(description="A retry with the same key gets the first reply.")]

_BULK_AT_ONCE = 20
_CONFLICT_DOCS: dict[int | str, dict[str, Any]] = {
    409: {"model": schemas.ReviewConflict, "description": "It is closed, or claimed by someone else."}
}
_RESUME_DOCS = _CONFLICT_DOCS | {
    200: {
        "model": schemas.ReviewWithResult,
        "description": "With `wait=true`, the review and the run's result. If asked for SSE, the run's events.",
        "content": SSE_DOCS[200]["content"],
    }
}
_STREAM_DOCS: dict[int | str, dict[str, Any]] = {
    200: {
        "description": "An event `review` for each change, with `action`, `actor`, `at` and `review`.",
        "content": {"text/event-stream": {"itemSchema": SSE_EVENT}},
    }
}


async def _wanted(
    call: Call,
    status: ReviewStatus | None = None,
    graph_id: str | None = None,
    thread_id: str | None = None,
    node: str | None = None,
    claimed_by: str | None = None,
) -> ReviewFilter:
    call.refuse_unknown_query()
    return ReviewFilter(status, graph_id, thread_id, node, claimed_by)


Wanted = Annotated[ReviewFilter, Depends(_wanted)]


@routes.get("/reviews", response_model=schemas.ReviewPage)
async def list_reviews(
    call: Call,
    wanted: Wanted,
    order: Literal["oldest", "newest"] = "oldest",
    limit: Annotated[int, Query(ge=1)] = 50,
    cursor: schemas.Cursor = None,
) -> Response:
    after, size = int(cursor) if cursor else None, call.page_size(limit)
    found = await reviews.list_reviews(
        call.service, call.caller, wanted, after, size + 1, newest_first=order == "newest"
    )
    items = [review_view(review, call.caller) for review in found[:size]]
    return reply({"items": items, "next_cursor": str(found[size - 1].seq) if found[size:] else None})


@routes.get("/reviews/count", response_model=schemas.ReviewCounts)
async def count_reviews(call: Call, wanted: Wanted) -> Response:
    return reply(await reviews.count_reviews(call.service, call.caller, wanted))


@routes.get("/reviews/stream", responses=_STREAM_DOCS, response_class=Response)
async def stream_reviews(call: Call, last_event_id: Annotated[str | None, Header()] = None) -> Response:
    start, changes = await reviews.follow_reviews(call.service, call.caller, last_event_id)

    def frame(position: Position, entry: AuditEntry) -> bytes:
        review = review_view(entry.review_then(), call.caller)
        data = encode({"action": entry.action, "actor": entry.actor, "at": entry.at, "review": review})
        return b"event: review\r\ndata: %b\r\nid: %b\r\n\r\n" % (data, str(position).encode())

    async def frames() -> AsyncIterator[list[bytes]]:
        yield [
            f"id: {start}\r\n\r\n".encode()
        ]  # so that a reader who is cut off before any event misses none
        async for ready in changes:
            yield [frame(position, entry) for position, entry in ready]

    return event_stream(call, frames())


@routes.post("/reviews/resume", response_model=schemas.BulkResults)
async def resume_reviews(
    call: Call, body: BulkResumeBody, idempotency_key: IdempotencyKey = None
) -> Response:
    """Each answer succeeds or fails by itself. The results are in the order of the items."""
    room = asyncio.Semaphore(_BULK_AT_ONCE)

    async def result_of(item: BulkItem) -> dict[str, Any]:
        review_id = str(item.review_id)
        key = idempotency_key and f"{idempotency_key} {review_id}"
        try:
            async with room:
                review, _ = await resume_review(call.service, call.caller, review_id, item, key)
        except WaypostError as error:
            status = error_response(error).status_code
            return {**error.facts, "review_id": review_id, "status": status, "detail": error.message}
        return {"review_id": review_id, "status": 202, "review": review_view(review, call.caller)}

    return reply({"results": await asyncio.gather(*map(result_of, body.items))})


@routes.get("/reviews/{review_id}", response_model=schemas.Review)
async def get_review(call: Call, review_id: UUID) -> Response:
    return reply(
        review_view(await reviews.get_review(call.service, call.caller, str(review_id)), call.caller)
    )


@routes.post(
    "/reviews/{review_id}/resume", status_code=202, response_model=schemas.Review, responses=_RESUME_DOCS
)
async def resume(
    call: Call, review_id: UUID, body: ResumeBody, wait: bool = False, idempotency_key: IdempotencyKey = None
) -> Response:
    """Answers the review and continues its run. The run goes on if the caller leaves."""
    review, started = await resume_review(call.service, call.caller, str(review_id), body, idempotency_key)
    if "text/event-stream" in call.headers.get("accept", ""):
        frames = call.service.hub.follow(started.run, START, started.log)
        return event_stream(call, frames, run_links(call, started.run, "stream"))
    if wait:
        return _ReviewWithResult(call, started, review)
    return reply(review_view(review, call.caller), 202, run_links(call, started.run))


@routes.post("/reviews/{review_id}/claim", response_model=schemas.Review, responses=_CONFLICT_DOCS)
async def claim_review(call: Call, review_id: UUID) -> Response:
    """Keeps others from answering for a while. Claiming again renews it."""
    return reply(
        review_view(await reviews.claim_review(call.service, call.caller, str(review_id)), call.caller)
    )


@routes.delete("/reviews/{review_id}/claim", response_model=schemas.Review, responses=_CONFLICT_DOCS)
async def release_review(call: Call, review_id: UUID) -> Response:
    return reply(
        review_view(await reviews.release_review(call.service, call.caller, str(review_id)), call.caller)
    )


class _ReviewWithResult(ResultResponse):
    def __init__(self, call: Call, started: Started, review: Review) -> None:
        super().__init__(call, started)
        self._caller = call.caller
        self._review = review

    async def body_when_ready(self) -> bytes:
        result = await super().body_when_ready()
        with suppress(WaypostError):  # read again, as the run may have reopened it
            self._review = await reviews.get_review(self._service, self._caller, self._review.review_id)
        return encode(review_view(self._review, self._caller) | {"result": verbatim(result)})
