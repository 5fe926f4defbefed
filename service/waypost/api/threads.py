"""Routes for one thread."""

from typing import Annotated, Any, Literal
from uuid import uuid4

from fastapi import Query, Response
from pydantic import Field, model_validator

from waypost.api import schemas
from waypost.api.query_lists import choices
from waypost.api.routing import Call, ThreadIdInPath, reply, router
from waypost.domain.durations import TEN_YEARS_IN_SECONDS
from waypost.domain.errors import Invalid
from waypost.domain.run_request import Body, CommandBody, ThreadId
from waypost.domain.threads import Thread, TtlStrategy
from waypost.domain.views import thread_view, ttl_view
from waypost.operations import state, threads

routes = router("Threads")

Minutes = Annotated[float, Field(gt=0, le=TEN_YEARS_IN_SECONDS / 60)]


class TtlBody(Body):
    ttl: Minutes = Field(description="Minutes after the thread's last change.")
    strategy: TtlStrategy = "delete"


class UpdateBody(Body):
    values: Any = None
    command: CommandBody | None = None
    as_node: str


class SuperstepBody(Body):
    updates: list[UpdateBody] = Field(min_length=1)


class ThreadFields(Body):
    metadata: dict[str, Any] = Field(default_factory=dict, examples=[{"customer": "C-1001"}])
    ttl: TtlBody | Minutes | None = None

    def lifetime(self) -> threads.Ttl | None:
        if isinstance(self.ttl, TtlBody):
            return self.ttl.ttl, self.ttl.strategy
        return (self.ttl, "delete") if self.ttl else None


class ThreadPatch(ThreadFields):
    ttl: TtlBody | Minutes | None = Field(default=None, description="`null` removes the thread's TTL.")

    @model_validator(mode="before")
    @classmethod
    def _null_means_absent(cls, data: Any) -> Any:
        """Except for `ttl`, which the SDKs leave out when their caller names none."""
        if isinstance(data, dict):
            return {key: value for key, value in data.items() if value is not None or key == "ttl"}
        return data

    def lifetime_change(self) -> threads.Ttl | Literal["keep"] | None:
        return self.lifetime() if "ttl" in self.model_fields_set else "keep"


class ThreadCreate(ThreadFields):
    thread_id: ThreadId | None = Field(default=None, examples=["order-1234"])
    if_exists: Literal["raise", "do_nothing"] = "raise"
    supersteps: list[SuperstepBody] | None = Field(default=None, description="Needs `metadata.graph_id`.")


async def view_of(call: Call, thread: Thread) -> dict[str, Any]:
    return thread_view(thread, await threads.thread_values(call.service, thread))


@routes.post("/threads", response_model=schemas.Thread)
async def create_thread(call: Call, body: ThreadCreate) -> Response:
    service, caller, thread_id = call.service, call.caller, body.thread_id or str(uuid4())
    supersteps = [[update.model_dump() for update in step.updates] for step in body.supersteps or ()]
    if any(
        update["command"] and update["command"]["resume"] is not None
        for step in supersteps
        for update in step
    ):
        raise Invalid("supersteps: a new thread has no question for `command.resume` to answer.")
    thread, is_new = await threads.create_thread(
        service, caller, thread_id, body.metadata, body.lifetime(), exist_ok=body.if_exists == "do_nothing"
    )
    if supersteps and is_new:
        await state.fill_new_thread(service, caller, thread_id, supersteps)
        thread = await threads.get_thread(service, caller, thread_id)
    return reply(await view_of(call, thread))


@routes.get("/threads/{thread_id}", response_model=schemas.ThreadWithTtl)
async def get_thread(
    call: Call,
    thread_id: ThreadIdInPath,
    include: Annotated[list[str] | None, Query(description="`ttl` adds the thread's lifetime.")] = None,
) -> Response:
    with_ttl = choices("include", include, ["ttl"])
    thread = await threads.get_thread(call.service, call.caller, thread_id)
    return reply(await view_of(call, thread) | ({"ttl": ttl_view(thread)} if with_ttl else {}))


@routes.patch(
    "/threads/{thread_id}", response_model=schemas.Thread, responses={204: {"description": "As preferred."}}
)
async def update_thread(call: Call, thread_id: ThreadIdInPath, body: ThreadPatch) -> Response:
    """Merges `metadata` into the thread's. With `Prefer: return=minimal` the reply is empty."""
    thread = await threads.update_thread(
        call.service, call.caller, thread_id, body.metadata, body.lifetime_change()
    )
    if "return=minimal" in call.headers.get("prefer", ""):
        return Response(status_code=204)
    return reply(await view_of(call, thread))


@routes.delete("/threads/{thread_id}", status_code=204)
async def delete_thread(call: Call, thread_id: ThreadIdInPath) -> Response:
    """Deletes the thread with its checkpoints, runs and reviews. A run under way is stopped."""
    await threads.delete_thread(call.service, call.caller, thread_id)
    return Response(status_code=204)
