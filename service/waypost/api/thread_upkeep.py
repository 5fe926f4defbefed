"""Routes that copy and prune threads."""

from fastapi import Response
from pydantic import BaseModel, Field

from waypost.api import schemas
from waypost.api.routing import Call, ThreadIdInPath, reply, router
from waypost.api.threads import view_of
from waypost.domain.errors import Invalid
from waypost.domain.run_request import Body
from waypost.domain.threads import TtlStrategy
from waypost.operations import retention, threads

routes = router("Threads")


class Pruning(Body):
    thread_ids: list[str] = Field(examples=[["order-1234"]])
    strategy: TtlStrategy = Field(default="delete", description="`keep_latest` deletes only the history.")


class Pruned(BaseModel):
    pruned_count: int


@routes.post("/threads/{thread_id}/copy", response_model=schemas.Thread)
async def copy_thread(call: Call, thread_id: ThreadIdInPath) -> Response:
    """A new thread with the same history, and reviews of its own. A run under way is left out."""
    return reply(await view_of(call, await threads.copy_thread(call.service, call.caller, thread_id)))


@routes.post("/threads/prune", response_model=Pruned)
async def prune_threads(call: Call, body: Pruning) -> Response:
    """Threads that are busy or unknown are passed over, and not counted."""
    if len(body.thread_ids) > (most := call.service.settings.max_page_size):
        raise Invalid(f"thread_ids: at most {most}.")
    count = await retention.prune_threads(call.service, call.caller, body.thread_ids, body.strategy)
    return reply(Pruned(pruned_count=count))
