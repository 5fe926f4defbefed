"""Graphs on the stock Postgres saver, as a team runs them without Waypost."""

from contextlib import asynccontextmanager

from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver


@asynccontextmanager
async def stock_saver(url, setup=True):
    async with AsyncPostgresSaver.from_conn_string(url) as saver:
        if setup:
            await saver.setup()
        yield saver


def on(saver, graph):
    return graph.copy({"checkpointer": saver})


def at(thread_id, **further):
    return {"configurable": {"thread_id": thread_id, **further}}


async def snapshots(graph, thread_id):
    return [state async for state in graph.aget_state_history(at(thread_id))]
