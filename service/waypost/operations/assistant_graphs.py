"""Looks at the graph that an assistant runs."""

import asyncio
from collections.abc import Callable

from waypost.domain.access import Caller
from waypost.operations.assistants import runnable_assistant
from waypost.operations.run_specs import assistant_spec
from waypost.operations.service import Service
from waypost.runtime.calls import thread_config
from waypost.runtime.graphs import Graph
from waypost.runtime.introspection import Json


async def describe_graph(
    service: Service, caller: Caller, name: str, describe: Callable[[Graph, str], Json]
) -> Json:
    """`describe` gets the graph, as a factory builds it from the assistant's settings, and its id."""
    assistant = await runnable_assistant(service, caller, name)
    config = thread_config("", assistant.graph_id, assistant_spec(caller, assistant))
    del config["configurable"]["thread_id"]
    async with service.graphs.open(assistant.graph_id, config, "assistants.read") as graph:
        return await asyncio.to_thread(describe, graph, assistant.graph_id)  # it can take 100 ms
