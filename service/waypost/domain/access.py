"""Who is calling, and what they may see."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from waypost.domain.errors import Invalid

KEY_CACHE_SECONDS = 0.5  # how long it takes a new or revoked key to count on every replica
_MAX_NAME_LENGTH = 128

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
_RESERVED_NAMES = {
    LOCAL_ADMIN.identity: "whoever called before there were keys",
    "waypost": "the service itself",
}


@dataclass(frozen=True, slots=True)
class Scope:
    """The rows that one request may touch. Others do not exist for it."""

    owner: str | None = None
    reviewer: Caller | None = None  # adds to `owner` the threads with a review that they may answer
    metadata: Mapping[str, Any] | None = None  # a filter, as an `Auth` handler returns it


EVERYTHING = Scope()


def check_key_name(name: str) -> None:
    check_label("NAME", name)
    if name.casefold() in _RESERVED_NAMES:
        raise Invalid(f"NAME: `{name}` stands for {_RESERVED_NAMES[name.casefold()]}. Choose another.")


def check_label(field: str, label: str) -> None:
    """Two names that look alike in the audit trail must not differ by what cannot be seen."""
    if not 0 < len(label) <= _MAX_NAME_LENGTH or not label.isprintable() or label != label.strip():
        raise Invalid(
            f"{field}: expected 1 to {_MAX_NAME_LENGTH} printable characters, with no space at either end."
        )
