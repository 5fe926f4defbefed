"""Routes for a thread's state and its history."""

from typing import Annotated, Any

from fastapi import Query, Response
from pydantic import Field, field_validator

from waypost.api import schemas
from waypost.api.query_lists import split_list
from waypost.api.routing import Call, ThreadIdInPath, reply, router
from waypost.domain.errors import Invalid
from waypost.domain.run_request import Body, CheckpointBody
from waypost.operations import state
from waypost.operations.run_specs import coordinates
from waypost.operations.threads import update_thread
from waypost.runtime.snapshots import selected_state

routes = router("State")

_SELECT = "Only these fields. `values.<key>` gives one entry of the values."
SelectInQuery = Annotated[list[str] | None, Query(description=_SELECT)]


class StateQuery(Body):
    checkpoint: CheckpointBody
    subgraphs: bool = False
    select: list[str] = Field(default_factory=list, description=_SELECT)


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
    select: list[str] = Field(default_factory=list, description=_SELECT)

    @field_validator("before", mode="before")
    @classmethod
    def _from_config(cls, before: Any) -> Any:
        return before.get("configurable", before) if isinstance(before, dict) else before


class StatePatch(Body):
    metadata: dict[str, Any] = Field(examples=[{"customer": "C-1001"}])


@routes.get("/threads/{thread_id}/state", response_model=schemas.SelectedState)
async def get_state(
    call: Call, thread_id: ThreadIdInPath, subgraphs: bool = False, select: SelectInQuery = None
) -> Response:
    return await _state(call, thread_id, None, subgraphs, split_list(select))


@routes.get("/threads/{thread_id}/state/{checkpoint_id}", response_model=schemas.SelectedState)
async def get_state_at_id(
    call: Call,
    thread_id: ThreadIdInPath,
    checkpoint_id: str,
    subgraphs: bool = False,
    select: SelectInQuery = None,
) -> Response:
    return await _state(call, thread_id, {"checkpoint_id": checkpoint_id}, subgraphs, split_list(select))


@routes.post("/threads/{thread_id}/state/checkpoint", response_model=schemas.SelectedState)
async def get_state_at_checkpoint(call: Call, thread_id: ThreadIdInPath, body: StateQuery) -> Response:
    return await _state(call, thread_id, body.checkpoint.coordinates(), body.subgraphs, body.select)


@routes.post("/threads/{thread_id}/state", response_model=schemas.StateEdited)
async def update_state(call: Call, thread_id: ThreadIdInPath, body: StateEdit) -> Response:
    """On a paused thread this supersedes the open reviews, and the node that was asking asks again."""
    update, at = (
        {"values": body.values, "as_node": body.as_node},
        coordinates(body.checkpoint, body.checkpoint_id),
    )
    edited = await state.edit_state(call.service, call.caller, thread_id, [[update]], at)
    return reply({"checkpoint": edited, "configurable": edited, "checkpoint_id": edited["checkpoint_id"]})


@routes.patch("/threads/{thread_id}/state", status_code=204)
async def patch_state_metadata(call: Call, thread_id: ThreadIdInPath, body: StatePatch) -> Response:
    """The JavaScript SDK's `patchState`. It merges `metadata` into the thread's, and changes no checkpoint."""
    await update_thread(call.service, call.caller, thread_id, body.metadata, ttl="keep")
    return Response(status_code=204)


@routes.post("/threads/{thread_id}/history", response_model=list[schemas.SelectedState])
async def search_history(call: Call, thread_id: ThreadIdInPath, body: HistoryQuery) -> Response:
    """The thread's checkpoints, newest first."""
    _check_select(body.select)
    before = body.before.checkpoint_id if isinstance(body.before, CheckpointBody) else body.before
    at, limit = coordinates(body.checkpoint, None), call.page_size(body.limit)
    views = await state.get_history(call.service, call.caller, thread_id, at, before, body.metadata, limit)
    return reply([selected_state(view, body.select) for view in views])


@routes.get("/threads/{thread_id}/history", response_model=list[schemas.SelectedState])
async def get_history(
    call: Call,
    thread_id: ThreadIdInPath,
    limit: Annotated[int, Query(ge=1)] = 1,
    before: Annotated[str | None, Query(description="A checkpoint's id.")] = None,
    select: SelectInQuery = None,
) -> Response:
    """The thread's checkpoints, newest first."""
    query = HistoryQuery(limit=limit, before=before, select=split_list(select))
    return await search_history(call, thread_id, query)


async def _state(
    call: Call, thread_id: str, at: state.Coordinates, subgraphs: bool, select: list[str]
) -> Response:
    _check_select(select)
    view = await state.get_state(call.service, call.caller, thread_id, at, subgraphs=subgraphs)
    return reply(selected_state(view, select))


def _check_select(select: list[str]) -> None:
    fields = schemas.ThreadState.model_fields
    for name in select:
        if name not in fields and not name.startswith("values."):
            raise Invalid(f"select: `{name}` is not one of {', '.join(fields)} or values.<key>.")
