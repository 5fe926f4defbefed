"""Routes for assistants."""

from datetime import datetime
from functools import partial
from typing import Any, Literal
from uuid import UUID, uuid4

from fastapi import Response
from pydantic import BaseModel, Field

from waypost.api import assistant_graphs
from waypost.api.assistant_graphs import AssistantIdInPath
from waypost.api.paging import Paged, SortOrder, page_reply, selected
from waypost.api.routing import Call, reply, router
from waypost.domain.assistants import (
    Assistant,
    AssistantFields,
    AssistantFilter,
    AssistantSort,
    AssistantVersion,
)
from waypost.domain.run_request import Body, ConfigBody
from waypost.operations import assistants

routes = router("Assistants")

AssistantField = Literal[
    "assistant_id", "graph_id", "name", "description", "config", "context", "created_at", "updated_at",
    "metadata", "version",
]  # fmt: skip


class AssistantPatch(Body):
    graph_id: str | None = Field(default=None, examples=["assistant"])
    name: str | None = Field(default=None, examples=["Terse"])
    description: str | None = None
    config: ConfigBody | None = None
    context: dict[str, Any] | None = Field(default=None, description="The same as `config.configurable`.")
    metadata: dict[str, Any] = Field(default_factory=dict)

    def as_fields(self) -> AssistantFields:
        config = None if self.config is None else self.config.model_dump(exclude_unset=True)
        context = self.context
        if config and "configurable" in config:
            context = {**config.pop("configurable"), **(context or {})}
        return AssistantFields(self.graph_id, self.name, self.description, config, context, self.metadata)


class AssistantCreate(AssistantPatch):
    graph_id: str = Field(examples=["assistant"])
    assistant_id: UUID = Field(default_factory=uuid4)
    if_exists: Literal["raise", "do_nothing"] = "raise"


class AssistantCount(Body):
    graph_id: str | None = None
    name: str | None = Field(default=None, description="A part of the name, in any case.")
    metadata: dict[str, Any] | None = None

    def as_filter(self) -> AssistantFilter:
        return AssistantFilter(self.graph_id, self.name, self.metadata)


class AssistantSearch(AssistantCount, Paged):
    sort_by: AssistantSort = "created_at"
    sort_order: SortOrder = "desc"
    select: list[AssistantField] | None = None


class VersionSearch(Paged):
    metadata: dict[str, Any] | None = None


class VersionChoice(Body):
    version: int = Field(ge=1, lt=2**31)


class SelectedAssistant(BaseModel):
    """All fields of an assistant, or those in `select`."""

    assistant_id: str | None = None
    graph_id: str | None = None
    name: str | None = None
    description: str | None = None
    config: dict[str, Any] | None = None
    context: dict[str, Any] | None = None
    metadata: dict[str, Any] | None = None
    version: int | None = None
    created_at: datetime | None = None
    updated_at: datetime | None = None


@routes.post("/assistants", response_model=Assistant)
async def create_assistant(call: Call, body: AssistantCreate) -> Response:
    exist_ok = body.if_exists == "do_nothing"
    created = await assistants.create_assistant(
        call.service, call.caller, str(body.assistant_id), body.as_fields(), exist_ok=exist_ok
    )
    return reply(_view(call, created))


@routes.post("/assistants/search", response_model=list[SelectedAssistant])
async def search_assistants(call: Call, body: AssistantSearch) -> Response:
    wanted, limit = body.as_filter(), call.page_size(body.limit)
    found = await assistants.search_assistants(
        call.service, call.caller, wanted, body.sort_by, body.sort_order == "desc", limit, body.offset
    )
    views = [selected(_view(call, assistant), body.select) for assistant in found]
    return await page_reply(
        body, views, partial(assistants.count_assistants, call.service, call.caller, wanted)
    )


@routes.post("/assistants/count", response_model=int)
async def count_assistants(call: Call, body: AssistantCount) -> Response:
    return reply(await assistants.count_assistants(call.service, call.caller, body.as_filter()))


@routes.get("/assistants/{assistant_id}", response_model=Assistant)
async def get_assistant(call: Call, assistant_id: AssistantIdInPath) -> Response:
    return reply(_view(call, await assistants.get_assistant(call.service, call.caller, assistant_id)))


@routes.patch("/assistants/{assistant_id}", response_model=Assistant)
async def update_assistant(call: Call, assistant_id: AssistantIdInPath, body: AssistantPatch) -> Response:
    """Makes a new version. `metadata` is merged, and the other fields that are given are replaced."""
    updated = await assistants.update_assistant(call.service, call.caller, assistant_id, body.as_fields())
    return reply(_view(call, updated))


@routes.delete("/assistants/{assistant_id}", status_code=204)
async def delete_assistant(
    call: Call, assistant_id: AssistantIdInPath, delete_threads: bool = False
) -> Response:
    """Its versions and crons go with it."""
    await assistants.delete_assistant(call.service, call.caller, assistant_id, with_threads=delete_threads)
    return Response(status_code=204)


@routes.post("/assistants/{assistant_id}/versions", response_model=list[AssistantVersion])
async def list_versions(call: Call, assistant_id: AssistantIdInPath, body: VersionSearch) -> Response:
    assistant = await assistants.get_assistant(call.service, call.caller, assistant_id)
    versions = await assistants.list_versions(
        call.service, assistant, body.metadata, call.page_size(body.limit), body.offset
    )
    return reply([each.view(with_settings=assistant.shows_settings_to(call.caller)) for each in versions])


@routes.post("/assistants/{assistant_id}/latest", response_model=Assistant)
async def use_version(call: Call, assistant_id: AssistantIdInPath, body: VersionChoice) -> Response:
    return reply(
        _view(call, await assistants.use_version(call.service, call.caller, assistant_id, body.version))
    )


def _view(call: Call, assistant: Assistant) -> dict[str, Any]:
    return assistant.view(with_settings=assistant.shows_settings_to(call.caller))


routes.routes.extend(assistant_graphs.routes.routes)
