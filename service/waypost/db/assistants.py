"""Assistants."""

from collections.abc import Mapping

from psycopg.types.json import Jsonb

from waypost.db.pool import Database
from waypost.domain.assistants import Assistant, default_assistant_id


async def ensure_default_assistants(db: Database, descriptions: Mapping[str, str | None]) -> None:
    defaults = [
        {"assistant_id": default_assistant_id(graph_id), "graph_id": graph_id, "description": description}
        for graph_id, description in sorted(descriptions.items())
    ]
    await db.rows(
        """
        INSERT INTO waypost.assistants (assistant_id, graph_id, name, description, metadata)
        SELECT assistant_id, graph_id, graph_id, description, '{"created_by": "system"}'
        FROM jsonb_to_recordset(%s) AS (assistant_id uuid, graph_id text, description text)
        ON CONFLICT (assistant_id) DO UPDATE SET description = excluded.description WHERE assistants.version = 1
        """,
        (Jsonb(defaults),),
    )


async def list_assistants(db: Database, graph_ids: list[str], limit: int, offset: int) -> list[Assistant]:
    rows = await db.rows(
        "SELECT * FROM waypost.assistants WHERE graph_id = ANY(%s) ORDER BY created_at DESC, name LIMIT %s OFFSET %s",
        (graph_ids, limit, offset),
    )
    return [Assistant.model_validate(row) for row in rows]
