"""Reading and editing a thread's state, through its graph."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any
from uuid import uuid4

import orjson
from langchain_core.runnables import RunnableConfig
from langgraph.types import StateSnapshot

from waypost.db.lifecycle import NewRun, delete_threads
from waypost.db.runs import get_surroundings
from waypost.domain.access import EVERYTHING, Caller
from waypost.domain.assistants import default_assistant_id
from waypost.domain.errors import BadRequest, NotFound, WaypostError
from waypost.domain.runs import RunSpec
from waypost.domain.threads import Thread
from waypost.operations.enqueue import enqueue
from waypost.operations.guards import forbid_on_guarded_graph
from waypost.operations.run_specs import assistant_spec
from waypost.operations.service import Service
from waypost.operations.threads import get_thread
from waypost.runtime.calls import at_checkpoint, thread_config
from waypost.runtime.graphs import Graph
from waypost.runtime.snapshots import EMPTY, Json, read_snapshot, state_view

Coordinates = dict[str, Any] | None
_NO_CHECKPOINT = "checkpoint: the thread has no such checkpoint."


async def get_state(
    service: Service, caller: Caller, thread_id: str, at: Coordinates, *, subgraphs: bool
) -> Json:
    thread, snapshot = await get_thread(service, caller, thread_id), EMPTY
    if _has_run(thread):
        async with _graph_of(service, caller, thread) as (graph, config):
            snapshot = await read_snapshot(graph, at_checkpoint(config, at), subgraphs=subgraphs)
    if snapshot.created_at is None and at and "checkpoint_id" in at:
        raise NotFound(_NO_CHECKPOINT)
    return state_view(snapshot) if at else await _latest_view(service, caller, thread, snapshot)


async def get_history(
    service: Service,
    caller: Caller,
    thread_id: str,
    at: Coordinates,
    before_id: str | None,
    metadata: dict[str, Any] | None,
    limit: int,
) -> list[Json]:
    thread = await get_thread(service, caller, thread_id)
    if not _has_run(thread):
        return []
    before: RunnableConfig | None = {"configurable": {"checkpoint_id": before_id}} if before_id else None
    async with _graph_of(service, caller, thread) as (graph, config):
        history = graph.aget_state_history(
            at_checkpoint(config, at), filter=metadata, before=before, limit=limit
        )
        snapshots = [snapshot async for snapshot in history]
    if at or before or metadata or not snapshots:
        return [state_view(snapshot) for snapshot in snapshots]
    # Chat pages take the open questions from the first entry.
    return [await _latest_view(service, caller, thread, snapshots[0]), *map(state_view, snapshots[1:])]


async def edit_state(
    service: Service,
    caller: Caller,
    thread_id: str,
    supersteps: list[list[dict[str, Any]]],
    at: Coordinates = None,
) -> Json:
    """Returns the new checkpoint. An edit is a run, so it takes its turn, is fenced and survives a crash."""

    async def decide() -> NewRun:
        thread = await get_thread(service, caller, thread_id, "update")
        if thread.graph_id is None:
            raise BadRequest("The thread has no graph yet. Start a run on it, or set `metadata.graph_id`.")
        if thread.graph_id not in service.graphs:
            raise BadRequest(f"The thread's graph `{thread.graph_id}` is not served here.")
        await forbid_on_guarded_graph(service, caller, thread_id, thread.graph_id, "state edits")
        if at and await service.saver.aget_tuple({"configurable": {"thread_id": thread_id, **at}}) is None:
            raise NotFound(_NO_CHECKPOINT)
        spec = await _settings_of(service, caller, thread)
        spec.supersteps, spec.checkpoint, spec.stream_mode = supersteps, at, []
        return NewRun(
            str(uuid4()), thread, thread.graph_id, caller.identity, spec, {}, multitask_strategy="reject"
        )

    result = await (await enqueue(service, decide)).result(service)
    if result.output is None:
        cause = (
            f"{result.error['error']}: {result.error['message']}"
            if result.error
            else "the thread was deleted"
        )
        raise BadRequest(f"The graph refused the update (`values`, `as_node`). {cause}")
    checkpoint: Json = orjson.loads(result.output)
    return checkpoint


async def fill_new_thread(
    service: Service, caller: Caller, thread_id: str, supersteps: list[list[dict[str, Any]]]
) -> None:
    """If they are refused, no thread is left behind."""
    try:
        await edit_state(service, caller, thread_id, supersteps)
    except WaypostError:
        await delete_threads(service.db, [thread_id])
        raise


async def _latest_view(service: Service, caller: Caller, thread: Thread, snapshot: StateSnapshot) -> Json:
    """Without answered questions. `thread` was read first, so it speaks only for a snapshot that is no newer."""
    if (
        thread.status != "busy"
        and snapshot.interrupts
        and (await get_thread(service, caller, thread.thread_id)).updated_at == thread.updated_at
    ):
        return state_view(snapshot, {question.id for question in thread.questions})
    return state_view(snapshot)


def _has_run(thread: Thread) -> bool:
    return thread.graph_id is not None and (thread.state_updated_at is not None or thread.status != "idle")


async def _settings_of(service: Service, caller: Caller, thread: Thread) -> RunSpec:
    """Those of the run that paused it, or else its assistant's: a factory may build the graph from them."""
    assert thread.graph_id is not None
    if thread.questions and thread.resume_with:
        return RunSpec.parse(thread.resume_with)
    assistant_id = thread.assistant_id or default_assistant_id(thread.graph_id)
    assistant = (await get_surroundings(service.db, thread.thread_id, EVERYTHING, assistant_id)).assistant
    return (
        assistant_spec(caller, assistant)
        if assistant
        else RunSpec(assistant_id=assistant_id, user=caller.as_user())
    )


@asynccontextmanager
async def _graph_of(
    service: Service, caller: Caller, thread: Thread
) -> AsyncIterator[tuple[Graph, RunnableConfig]]:
    assert thread.graph_id is not None
    if graph := service.graphs.static(thread.graph_id):
        yield graph, {"configurable": {"thread_id": thread.thread_id}}
        return
    config = thread_config(thread.thread_id, thread.graph_id, await _settings_of(service, caller, thread))
    async with service.graphs.open(thread.graph_id, config, "threads.read") as graph:
        yield graph, config
