"""Creating and revoking API keys. Each returns once the change counts on every replica."""

import asyncio
from collections.abc import Sequence

from waypost.db import keys
from waypost.db.pool import Database
from waypost.domain.access import KEY_CACHE_SECONDS, Role, check_key_name, check_label
from waypost.domain.errors import Conflict, NotFound


async def create_key(
    db: Database, name: str, role: Role, permissions: Sequence[str], *, take_over: bool
) -> tuple[str, bool]:
    """Returns also whether the key follows a revoked one, whose threads it now has."""
    check_key_name(name)
    for permission in permissions:
        check_label("--permission", permission)
    follows = await keys.name_had_a_key(db, name)
    if not follows and not take_over and await keys.name_owns_threads(db, name):
        raise Conflict(
            f"NAME: a user called `{name}` owns threads, and this key would act as that user. "
            "Choose another name, or add --take-over."
        )
    key = await keys.create_key_if_name_free(db, name, role, list(dict.fromkeys(permissions)))
    if key is None:
        raise Conflict(f"NAME: `{name}` has a key already. To replace it, revoke it first.")
    await asyncio.sleep(KEY_CACHE_SECONDS)
    return key, follows


async def revoke_key(db: Database, name: str) -> None:
    check_label("NAME", name)
    if not await keys.revoke_key_if_live(db, name):
        raise NotFound(f"NAME: `{name}` has no live key. `waypost keys list` shows the keys.")
    await asyncio.sleep(KEY_CACHE_SECONDS)
