"""An assistant is a graph with saved settings."""

from datetime import datetime
from typing import Any
from uuid import UUID, uuid5

from pydantic import BaseModel, Field

_DEFAULT_ASSISTANTS = UUID("6ba7b821-9dad-11d1-80b4-00c04fd430c8")  # as on the LangGraph server


class Assistant(BaseModel):
    assistant_id: str
    graph_id: str
    owner: str | None = Field(default=None, exclude=True)
    name: str
    description: str | None
    config: dict[str, Any]
    context: dict[str, Any]
    metadata: dict[str, Any]
    version: int
    created_at: datetime
    updated_at: datetime


def default_assistant_id(graph_id: str) -> str:
    return str(uuid5(_DEFAULT_ASSISTANTS, graph_id))
