"""API keys, stored as digests."""

import hashlib
from collections.abc import Sequence

from waypost.db.pool import Database, Row
from waypost.domain.access import Caller, Role
from waypost.domain.credentials import new_api_key


def digest(key: str) -> bytes:
    return hashlib.sha256(key.encode()).digest()


async def create_key_if_name_free(
    db: Database, name: str, role: Role, permissions: Sequence[str] = ()
) -> str | None:
    key = new_api_key()
    created = await db.row(
        "INSERT INTO waypost.api_keys (digest, name, role, permissions) VALUES (%s, %s, %s, %s)"
        " ON CONFLICT DO NOTHING RETURNING name",
        (digest(key), name, role, list(permissions)),
    )
    return key if created else None


async def any_key_was_created(db: Database) -> bool:
    """Revoked ones count: revoking the last key must not open the service."""
    return bool(await db.value("SELECT EXISTS (SELECT FROM waypost.api_keys)", prepare=True))


async def caller_for_key(db: Database, key: str) -> Caller | None:
    row = await db.row(
        "SELECT name, role, permissions FROM waypost.api_keys WHERE digest = %s AND revoked_at IS NULL",
        (digest(key),),
        prepare=True,
    )
    return None if row is None else holder_of(row)


def holder_of(key: Row) -> Caller:
    return Caller(key["name"], key["role"], tuple(key["permissions"]))


async def list_keys(db: Database) -> list[Row]:
    return await db.rows(
        "SELECT name, role, permissions, created_at, revoked_at FROM waypost.api_keys ORDER BY name, created_at"
    )


async def revoke_key_if_live(db: Database, name: str) -> bool:
    revoked = await db.row(
        "UPDATE waypost.api_keys SET revoked_at = now() WHERE name = %s AND revoked_at IS NULL RETURNING name",
        (name,),
    )
    return revoked is not None


async def name_had_a_key(db: Database, name: str) -> bool:
    return bool(await db.value("SELECT EXISTS (SELECT FROM waypost.api_keys WHERE name = %s)", (name,)))


async def name_owns_threads(db: Database, name: str) -> bool:
    return bool(await db.value("SELECT EXISTS (SELECT FROM waypost.threads WHERE owner = %s)", (name,)))
