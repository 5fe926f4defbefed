"""The outbox. Triggers fill it, in the `outbox` migration."""

import base64
import secrets
from collections.abc import Mapping

from psycopg.types.json import Jsonb
from pydantic import BaseModel

from waypost.db.pool import Database
from waypost.domain.audit import AuditEntry
from waypost.domain.runs import Run

OPERATOR = ""  # the destination of review events


class Message(BaseModel):
    message_id: str
    destination: str
    tries: int  # with the present one
    run: Run | None
    entry: AuditEntry | None


async def claim_due_messages(
    db: Database, room: Mapping[str, int], room_elsewhere: int, limit: int, seconds: float
) -> list[Message]:
    """Up to `room` for each destination. They fall due again after `seconds`, should this process die."""
    rows = await db.rows(
        """
        -- Hops from one destination to the next in the index, so that nobody's backlog is read through.
        WITH RECURSIVE destinations AS (
            SELECT min(destination) AS name FROM waypost.outbox
            UNION ALL
            SELECT (SELECT min(destination) FROM waypost.outbox WHERE destination > name)
            FROM destinations WHERE name IS NOT NULL)
        UPDATE waypost.outbox SET tries = tries + 1, due_at = now() + make_interval(secs => %(seconds)s)
        WHERE message_id = ANY(ARRAY(
            SELECT message_id FROM destinations, LATERAL (
                SELECT message_id, due_at FROM waypost.outbox WHERE destination = name AND due_at <= now()
                ORDER BY due_at LIMIT coalesce((%(room)s -> name)::integer, %(room_elsewhere)s)
                FOR UPDATE SKIP LOCKED) due
            ORDER BY due_at LIMIT %(limit)s))
        RETURNING message_id, destination, tries, run,
            (SELECT to_jsonb(entry) FROM waypost.audit entry WHERE audit_id = outbox.audit_id) AS entry
        """,
        {"room": Jsonb(room), "room_elsewhere": room_elsewhere, "limit": limit, "seconds": seconds},
    )
    return [Message.model_validate(row) for row in rows]


async def delete_message(db: Database, message: Message) -> None:
    await db.rows("DELETE FROM waypost.outbox WHERE message_id = %s", (message.message_id,))


async def postpone_if_still_claimed(db: Database, message: Message, seconds: float) -> None:
    await db.rows(
        "UPDATE waypost.outbox SET due_at = now() + make_interval(secs => %s) WHERE message_id = %s AND tries = %s",
        (seconds, message.message_id, message.tries),
    )


async def keep_output_unless_erased(db: Database, message: Message, output: bytes) -> None:
    """A large output is stored with its thread, which may be gone before the last try."""
    await db.rows(
        """
        UPDATE waypost.outbox SET run = run || jsonb_build_object('output', %s::text, 'output_id', NULL)
        WHERE message_id = %s AND run ->> 'output_id' IS NOT NULL
        """,
        (output.decode(), message.message_id),
    )


async def generated_secret(db: Database) -> str:
    secret: str = await db.value(
        "UPDATE waypost.outbox_settings SET secret = coalesce(secret, %s) RETURNING secret",
        (f"whsec_{base64.b64encode(secrets.token_bytes(32)).decode()}",),
    )
    return secret


async def want_review_events(db: Database) -> None:
    await db.rows("UPDATE waypost.outbox_settings SET reviews_wanted_at = now()")


async def drop_review_events_if_unwanted(db: Database, for_seconds: float) -> None:
    await db.rows(
        """
        WITH unwanted AS (
            UPDATE waypost.outbox_settings SET reviews_wanted_at = NULL
            WHERE reviews_wanted_at < now() - make_interval(secs => %s) RETURNING true)
        DELETE FROM waypost.outbox WHERE destination = %s AND EXISTS (SELECT FROM unwanted)
        """,
        (for_seconds, OPERATOR),
    )
