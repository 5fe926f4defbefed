"""Who is calling, and what they may see."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

# A `user` was authenticated by the project's own handlers, which also decide what they see.
Role = Literal["client", "reviewer", "admin", "user"]


@dataclass(frozen=True, slots=True)
class Caller:
    identity: str
    role: Role
    permissions: tuple[str, ...] = ()
    details: Mapping[str, Any] = field(default_factory=dict)  # further facts that graphs may read

    @property
    def is_admin(self) -> bool:
        return self.role == "admin"

    def as_user(self) -> dict[str, Any]:
        """What a run keeps of its caller, and shows to the graph."""
        return {**self.details, "identity": self.identity, "permissions": list(self.permissions)}


LOCAL_ADMIN = Caller("local", "admin")


@dataclass(frozen=True, slots=True)
class Scope:
    """The rows that one request may touch. Others do not exist for it."""

    owner: str | None = None
    reviewer: Caller | None = None  # adds to `owner` the threads with a review that they may answer
    metadata: Mapping[str, Any] | None = None  # a filter, as an `Auth` handler returns it


EVERYTHING = Scope()
