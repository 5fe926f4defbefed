"""Signed-in browsers. Nothing in the table lets anyone in without the cookie."""

import hashlib
import secrets

from waypost.db.keys import digest, holder_of
from waypost.db.pool import Database
from waypost.domain.access import Caller
from waypost.domain.credentials import is_api_key


async def create_session(db: Database, credential: str, seconds: float) -> str:
    """Returns the token for the cookie. Also clears away some sessions that have run out."""
    token, is_key = secrets.token_urlsafe(32), is_api_key(credential)
    await db.rows(
        """
        WITH cleared AS (
            DELETE FROM waypost.sessions WHERE digest IN (
                SELECT digest FROM waypost.sessions WHERE expires_at < now() LIMIT 100 FOR UPDATE SKIP LOCKED))
        INSERT INTO waypost.sessions (digest, key_digest, sealed_credential, expires_at)
        VALUES (%s, %s, %s, now() + make_interval(secs => %s))
        """,
        (
            digest(token),
            digest(credential) if is_key else None,
            None if is_key else _masked(credential.encode(), token),
            seconds,
        ),
    )
    return token


async def find_session(db: Database, token: str) -> Caller | str | None:
    """The holder of the session's key, or else its credential for the project's own `auth`."""
    row = await db.row(
        """
        SELECT name, role, permissions, sealed_credential
        FROM waypost.sessions session LEFT JOIN waypost.api_keys key ON key.digest = session.key_digest
        WHERE session.digest = %s AND expires_at > now() AND revoked_at IS NULL
        """,
        (digest(token),),
        prepare=True,
    )
    if row is None:
        return None
    return holder_of(row) if row["name"] else _masked(row["sealed_credential"], token).decode()


async def delete_session(db: Database, token: str) -> None:
    await db.rows("DELETE FROM waypost.sessions WHERE digest = %s", (digest(token),))


def _masked(data: bytes, token: str) -> bytes:
    """Its own inverse. A token is random and masks one value only, so this is a one-time pad."""
    pad = hashlib.shake_256(token.encode()).digest(len(data))
    return bytes(a ^ b for a, b in zip(data, pad, strict=True))
