"""Who is calling, and what they may see."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from waypost.domain.errors import Invalid

KEY_CACHE_SECONDS = 0.5  # how long it takes a new or revoked key to count on every replica
_MAX_NAME_LENGTH = 128

# A `user` was authenticated by the project's own handlers, which also decide what they see.
Role = Literal["client", "reviewer", "admin", "user"]
# The permissions by which those handlers give what a key has by its role.
ADMIN_PERMISSION = "waypost:admin"
REVIEWER_PERMISSION = "waypost:reviewer"


@dataclass(frozen=True, slots=True)
class Caller:
    identity: str
    role: Role
    permissions: tuple[str, ...] = ()
    details: Mapping[str, Any] = field(default_factory=dict)  # further facts that graphs may read
    # The user as the project's handler returned it. It may hold credentials, so it is never stored.
    original: Any = field(default=None, repr=False, compare=False)

    @property
    def is_admin(self) -> bool:
        return self.role == "admin"

    @property
    def is_reviewer(self) -> bool:
        """Whether they may answer others' reviews that need no permission."""
        return self.role == "reviewer" or REVIEWER_PERMISSION in self.permissions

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
    own_metadata: Mapping[str, Any] | None = None  # for a `reviewer`, says in place of `owner` what is theirs


EVERYTHING = Scope()


@dataclass(frozen=True, slots=True)
class ThreadOwnerOr:
    """In a filter on threads: the entry names whoever created the thread, or else `identity`."""

    identity: str


def reviewing_scope(caller: Caller, metadata_filter: Mapping[str, Any], asked_for: Collection[str]) -> Scope:
    """A handler's filter on threads, widened if the user reviews or has a permission that a rule asks for.

    Nobody answers on a thread of their own, so a condition that says "theirs" must give way, and others hold.
    It gives way only where it names the thread's owner too: a user may be called the same as their tenant.
    """
    reviews = caller.is_reviewer or any(permission in asked_for for permission in caller.permissions)
    own = {
        key: wanted
        for key, wanted in metadata_filter.items()
        if wanted in (caller.identity, {"$eq": caller.identity})
    }
    if not reviews or not own:
        return Scope(metadata=metadata_filter)
    widened = {**metadata_filter, **dict.fromkeys(own, ThreadOwnerOr(caller.identity))}
    return Scope(owner=caller.identity, reviewer=caller, metadata=widened, own_metadata=own)


def check_key_name(name: str) -> None:
    check_label("NAME", name)
    if name.casefold() == LOCAL_ADMIN.identity:
        raise Invalid(f"NAME: `{name}` stands for whoever called before there were keys. Choose another.")
    if name.casefold().startswith("system:"):
        raise Invalid("NAME: names that begin with `system:` stand for the service itself. Choose another.")


def check_label(field: str, label: str) -> None:
    """Two names that look alike in the audit trail must not differ by what cannot be seen."""
    if not 0 < len(label) <= _MAX_NAME_LENGTH or not label.isprintable() or label != label.strip():
        raise Invalid(
            f"{field}: expected 1 to {_MAX_NAME_LENGTH} printable characters, with no space at either end."
        )
