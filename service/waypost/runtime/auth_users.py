"""Makes a caller of whatever a project's `@auth.authenticate` returns."""

from collections.abc import Mapping
from functools import cache
from typing import Any
from uuid import UUID

import orjson
import structlog

from waypost.domain.access import ADMIN_PERMISSION, Caller
from waypost.domain.credentials import Presented
from waypost.domain.encoding import encode
from waypost.domain.errors import Unauthenticated
from waypost.runtime.calls import User

_STANDARD = ("identity", "permissions", "display_name", "is_authenticated")

logger = structlog.get_logger()


class AuthUser(User):
    """`ctx.user`: unlike the user that a graph sees, it has its credentials and its object's methods."""

    presented = Presented(())
    returned: Any = None

    def __getattr__(self, name: str) -> Any:
        return self[name] if name in self else getattr(self.returned, name)


def caller_from(returned: Any, presented: Presented) -> Caller:
    facts = _facts(returned)
    identity, permissions = facts.pop("identity", None), facts.pop("permissions", None) or ()
    if identity is None or identity == "":
        raise Unauthenticated("The project's `auth` found no identity for these credentials.")
    if type(identity) is not int and not isinstance(identity, str | UUID):
        raise TypeError(f"`identity` must be text, not a {type(identity).__name__}")
    if isinstance(permissions, str) or not all(isinstance(each, str) for each in permissions):
        raise TypeError("`permissions` must be a list of text")
    identity, permissions = str(identity), tuple(permissions)
    if "\0" in "".join((identity, *permissions)):
        raise Unauthenticated("The identity or a permission holds a NUL character.")

    user = AuthUser(facts, identity=identity, permissions=list(permissions))
    user.presented, user.returned = presented, returned
    details = presented.storable(orjson.loads(encode(facts)), identity)
    for name in facts.keys() - details.keys():
        _note_withheld(presented.redact(str(name)))
    return Caller(
        identity, "admin" if ADMIN_PERMISSION in permissions else "user", permissions, details, user
    )


def _facts(returned: Any) -> dict[str, Any]:
    if isinstance(returned, str):
        return {"identity": returned}
    if isinstance(returned, Mapping):
        return dict(returned)
    names = (*getattr(returned, "__dict__", ()), *getattr(returned, "__slots__", ()), *_STANDARD)
    return {
        name: getattr(returned, name)
        for name in names
        if not name.startswith("_") and hasattr(returned, name)
    }


@cache
def _note_withheld(name: str) -> None:
    logger.warning("A field of the user holds a credential, so graphs do not get it", field=name)
