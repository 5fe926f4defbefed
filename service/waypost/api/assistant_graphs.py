"""Routes that describe an assistant's graph."""

from typing import Annotated, Any

from fastapi import Path, Query, Response
from pydantic import BaseModel, Field

from waypost.api.routing import Call, reply, router
from waypost.domain.run_request import expected
from waypost.operations.assistant_graphs import describe_graph
from waypost.runtime import introspection

routes = router("Assistants")

AssistantIdInPath = Annotated[
    str, Path(description="An assistant's or a graph's id.", examples=["assistant"])
]
_XRAY = Query(
    pattern=r"^([Tt]rue|[Ff]alse|[0-9]{1,3})$", description="Open all subgraphs, or so many levels."
)


class Drawing(BaseModel):
    nodes: list[dict[str, Any]]
    edges: list[dict[str, Any]]


class GraphSchemas(BaseModel):
    graph_id: str
    input_schema: dict[str, Any] | None
    output_schema: dict[str, Any] | None
    state_schema: dict[str, Any] | None
    config_schema: dict[str, Any] | None = Field(description="The older name of `context_schema`.")
    context_schema: dict[str, Any] | None


@routes.get("/assistants/{assistant_id}/graph", response_model=Drawing)
async def get_graph(
    call: Call,
    assistant_id: AssistantIdInPath,
    xray: Annotated[str, _XRAY, expected("true, false or a number of levels")] = "false",
) -> Response:
    depth = int(xray) if xray.isdigit() else xray.lower() == "true"
    return reply(
        await describe_graph(
            call.service, call.caller, assistant_id, lambda graph, _: introspection.drawing(graph, depth)
        )
    )


@routes.get("/assistants/{assistant_id}/schemas", response_model=GraphSchemas)
async def get_schemas(call: Call, assistant_id: AssistantIdInPath) -> Response:
    return reply(await describe_graph(call.service, call.caller, assistant_id, introspection.schemas))


@routes.get("/assistants/{assistant_id}/subgraphs", response_model=dict[str, GraphSchemas])
async def get_subgraphs(call: Call, assistant_id: AssistantIdInPath, recurse: bool = False) -> Response:
    return await _subgraphs(call, assistant_id, None, recurse)


@routes.get("/assistants/{assistant_id}/subgraphs/{namespace}", response_model=dict[str, GraphSchemas])
async def get_subgraphs_in_namespace(
    call: Call, assistant_id: AssistantIdInPath, namespace: str, recurse: bool = False
) -> Response:
    return await _subgraphs(call, assistant_id, namespace, recurse)


async def _subgraphs(call: Call, assistant_id: str, namespace: str | None, recurse: bool) -> Response:
    found = await describe_graph(
        call.service,
        call.caller,
        assistant_id,
        lambda graph, graph_id: introspection.subgraphs(graph, graph_id, namespace, recurse),
    )
    return reply(found)
