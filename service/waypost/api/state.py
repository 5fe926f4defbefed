"""Routes for a thread's state and its history."""

from typing import Any

from fastapi import Response
from pydantic import Field, field_validator

from waypost.api import schemas
from waypost.api.routing import Call, ThreadIdInPath, reply, router
from waypost.domain.run_request import Body, CheckpointBody
from waypost.operations import state
from waypost.operations.run_specs import coordinates

routes = router("State")


class StateQuery(Body):
    checkpoint: CheckpointBody
    subgraphs: bool = False


class StateEdit(Body):
    values: Any = Field(default=None, examples=[{"amount": 250}])
    as_node: str | None = Field(default=None, description="The node that the update seems to come from.")
    checkpoint: CheckpointBody | None = Field(default=None, description="Forks from this checkpoint.")
    checkpoint_id: str | None = None


class HistoryQuery(Body):
    limit: int = Field(default=1, ge=1)
    before: CheckpointBody | str | None = None
    metadata: dict[str, Any] | None = None
    checkpoint: CheckpointBody | None = None

    @field_validator("before", mode="before")
    @classmethod
    def _from_config(cls, before: Any) -> Any:
        return before.get("configurable", before) if isinstance(before, dict) else before


@routes.get("/threads/{thread_id}/state", response_model=schemas.ThreadState)
async def get_state(call: Call, thread_id: ThreadIdInPath, subgraphs: bool = False) -> Response:
    return reply(await state.get_state(call.service, call.caller, thread_id, None, subgraphs=subgraphs))


@routes.get("/threads/{thread_id}/state/{checkpoint_id}", response_model=schemas.ThreadState)
async def get_state_at_id(
    call: Call, thread_id: ThreadIdInPath, checkpoint_id: str, subgraphs: bool = False
) -> Response:
    at = {"checkpoint_id": checkpoint_id}
    return reply(await state.get_state(call.service, call.caller, thread_id, at, subgraphs=subgraphs))


@routes.post("/threads/{thread_id}/state/checkpoint", response_model=schemas.ThreadState)
async def get_state_at_checkpoint(call: Call, thread_id: ThreadIdInPath, body: StateQuery) -> Response:
    at = body.checkpoint.coordinates()
    return reply(await state.get_state(call.service, call.caller, thread_id, at, subgraphs=body.subgraphs))


@routes.post("/threads/{thread_id}/state", response_model=schemas.StateEdited)
async def update_state(call: Call, thread_id: ThreadIdInPath, body: StateEdit) -> Response:
    """On a paused thread this supersedes the open reviews, and the node that was asking asks again."""
    update, at = (
        {"values": body.values, "as_node": body.as_node},
        coordinates(body.checkpoint, body.checkpoint_id),
    )
    edited = await state.edit_state(call.service, call.caller, thread_id, [[update]], at)
    return reply({"checkpoint": edited, "configurable": edited, "checkpoint_id": edited["checkpoint_id"]})


@routes.post("/threads/{thread_id}/history", response_model=list[schemas.ThreadState])
async def search_history(call: Call, thread_id: ThreadIdInPath, body: HistoryQuery) -> Response:
    """The thread's checkpoints, newest first."""
    before = body.before.checkpoint_id if isinstance(body.before, CheckpointBody) else body.before
    at, limit = coordinates(body.checkpoint, None), call.page_size(body.limit)
    return reply(
        await state.get_history(call.service, call.caller, thread_id, at, before, body.metadata, limit)
    )
