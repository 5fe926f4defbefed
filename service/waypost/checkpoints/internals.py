"""The private LangGraph names that Waypost relies on. A test fails when one changes."""

from langgraph._internal._constants import (
    CONFIG_KEY_RESUME_MAP,
    CONFIG_KEY_RESUMING,
    INTERRUPT,
    NULL_TASK_ID,
    PULL,
    RESUME,
    TASKS,
)
from langgraph._internal._serde import build_serde_allowlist
from langgraph.checkpoint.serde._msgpack import STRICT_MSGPACK_ENABLED
from langgraph.checkpoint.serde.types import _DeltaSnapshot as DeltaSnapshot

__all__ = [
    "CONFIG_KEY_RESUME_MAP",
    "CONFIG_KEY_RESUMING",
    "INTERRUPT",
    "NULL_TASK_ID",
    "PULL",
    "RESUME",
    "STRICT_MSGPACK_ENABLED",
    "TASKS",
    "DeltaSnapshot",
    "build_serde_allowlist",
]
