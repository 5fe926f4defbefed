"""An assistant is a graph with saved settings."""

from dataclasses import dataclass, field
from datetime import datetime
from functools import lru_cache
from typing import Any, Literal
from uuid import UUID, uuid5

from pydantic import BaseModel, Field

from waypost.domain.access import Caller

_DEFAULT_ASSISTANTS = UUID("6ba7b821-9dad-11d1-80b4-00c04fd430c8")  # as on the LangGraph server

AssistantSort = Literal["assistant_id", "graph_id", "name", "created_at", "updated_at"]


class AssistantVersion(BaseModel):
    assistant_id: str
    graph_id: str
    name: str
    description: str | None
    config: dict[str, Any]
    context: dict[str, Any]
    metadata: dict[str, Any]
    version: int
    created_at: datetime

    def view(self, *, with_settings: bool) -> dict[str, Any]:
        if not with_settings:
            return {**self.model_dump(), "config": {}, "context": {}}
        mirrored = {"configurable": self.context} if self.context else {}
        return {**self.model_dump(), "config": {**self.config, **mirrored}}


class Assistant(AssistantVersion):
    owner: str | None = Field(default=None, exclude=True)
    is_default: bool = Field(default=False, exclude=True)
    updated_at: datetime

    def shows_settings_to(self, caller: Caller) -> bool:
        """They may hold secrets. The project's own handlers decide among their users."""
        return (
            caller.is_admin or self.owner == caller.identity or (caller.role == "user" and bool(self.owner))
        )


@dataclass(slots=True)
class AssistantFields:
    """What a request sets. None leaves a field as it is."""

    graph_id: str | None = None
    name: str | None = None
    description: str | None = None
    config: dict[str, Any] | None = None
    context: dict[str, Any] | None = None
    metadata: dict[str, Any] = field(default_factory=dict)


@dataclass(slots=True)
class AssistantFilter:
    graph_id: str | None = None
    name: str | None = None
    metadata: dict[str, Any] | None = None


@lru_cache(maxsize=1024)
def default_assistant_id(graph_id: str) -> str:
    return str(uuid5(_DEFAULT_ASSISTANTS, graph_id))
