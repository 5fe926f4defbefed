"""A thread's state, read through its graph, in the protocol's shape."""

from collections.abc import Collection
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.types import Interrupt, PregelTask, StateSnapshot

from waypost.domain.errors import WaypostError
from waypost.domain.failures import describe_stored_failure
from waypost.runtime.calls import at_checkpoint
from waypost.runtime.graphs import Graph

Json = dict[str, Any]

EMPTY = StateSnapshot({}, (), {}, None, None, None, (), ())


async def read_snapshot(graph: Graph, config: RunnableConfig, *, subgraphs: bool = False) -> StateSnapshot:
    try:
        return await graph.aget_state(config, subgraphs=subgraphs)
    except WaypostError:
        raise
    except Exception:
        # The latest state includes finished tasks' writes, and a reducer may be refusing one of them.
        # Addressed by its id, the checkpoint is read without them.
        assert isinstance(graph.checkpointer, BaseCheckpointSaver)
        if "checkpoint_id" in config["configurable"] or not (
            head := await graph.checkpointer.aget_tuple(config)
        ):
            raise
        return await graph.aget_state(at_checkpoint(config, head.config["configurable"]), subgraphs=subgraphs)


def state_view(snapshot: StateSnapshot, open_ids: Collection[str] | None = None) -> Json:
    """LangGraph goes on listing an answered interrupt until its outermost task ends: `open_ids` knows better."""
    tasks = [_task_view(task, open_ids) for task in snapshot.tasks]
    checkpoint = checkpoint_view(snapshot.config) if snapshot.created_at else None
    parent = checkpoint_view(snapshot.parent_config) if snapshot.parent_config else None
    return {
        "values": snapshot.values,
        "next": snapshot.next,
        "tasks": tasks,
        "interrupts": [interrupt for task in tasks for interrupt in task["interrupts"]],
        "metadata": snapshot.metadata or {},
        "created_at": snapshot.created_at,
        "checkpoint": checkpoint,
        "parent_checkpoint": parent,
        "checkpoint_id": checkpoint and checkpoint["checkpoint_id"],
        "parent_checkpoint_id": parent and parent["checkpoint_id"],
    }


def selected_state(view: Json, select: Collection[str] | None) -> Json:
    """`select` names fields of the view, or as `values.<key>` single entries of its values."""
    if not select:
        return view
    kept = {name: value for name, value in view.items() if name in select}
    keys = {name.removeprefix("values.") for name in select if name.startswith("values.")}
    if keys and "values" not in kept:
        entries = view["values"].items() if isinstance(view["values"], dict) else ()
        kept["values"] = {key: value for key, value in entries if key in keys}
    return kept


def checkpoint_view(config: RunnableConfig) -> Json:
    where = config["configurable"]
    view = {"thread_id": where["thread_id"], "checkpoint_ns": where.get("checkpoint_ns", "")}
    return view | {key: where[key] for key in ("checkpoint_id", "checkpoint_map") if key in where}


def _task_view(task: PregelTask, open_ids: Collection[str] | None) -> Json:
    inner = task.state
    return {
        "id": task.id,
        "name": task.name,
        "path": task.path,
        "error": None if task.error is None else describe_stored_failure(str(task.error)),
        "interrupts": [
            _interrupt_view(each) for each in task.interrupts if open_ids is None or each.id in open_ids
        ],
        "checkpoint": checkpoint_view(inner) if isinstance(inner, dict) else None,
        "state": state_view(inner, open_ids) if isinstance(inner, StateSnapshot) else None,
        "result": task.result,
    }


def _interrupt_view(interrupt: Interrupt[Any]) -> Json:
    schema = {} if interrupt.response_schema is None else {"response_schema": interrupt.response_schema}
    return {"id": interrupt.id, "value": interrupt.value, **schema}
