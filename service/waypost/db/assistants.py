"""Assistants and their versions."""

from collections.abc import Mapping
from typing import Any

from psycopg.types.json import Jsonb

from waypost.db.conditions import Conditions
from waypost.db.pool import Database, Row
from waypost.db.threads import visible
from waypost.domain.access import Scope
from waypost.domain.assistants import (
    Assistant,
    AssistantFields,
    AssistantFilter,
    AssistantSort,
    AssistantVersion,
    default_assistant_id,
)

_VERSIONED = "version, graph_id, name, description, config, context, metadata"


async def ensure_default_assistants(db: Database, descriptions: Mapping[str, str | None]) -> None:
    defaults = [
        {"assistant_id": default_assistant_id(graph_id), "graph_id": graph_id, "description": description}
        for graph_id, description in sorted(descriptions.items())
    ]
    # The id of a graph to come can be worked out. Whoever took it must not get to steer that graph's runs.
    await db.rows(
        "DELETE FROM waypost.assistants WHERE assistant_id = ANY(%s::uuid[]) AND NOT is_default",
        ([default["assistant_id"] for default in defaults],),
    )
    await _save(
        db,
        """
        INSERT INTO waypost.assistants (assistant_id, graph_id, is_default, name, description, metadata)
        SELECT assistant_id, graph_id, true, graph_id, description, '{"created_by": "system"}'
        FROM jsonb_to_recordset(%s) AS (assistant_id uuid, graph_id text, description text)
        ON CONFLICT (assistant_id) DO UPDATE SET description = excluded.description, updated_at = now()
        WHERE assistants.version = 1 AND assistants.description IS DISTINCT FROM excluded.description
        """,
        [Jsonb(defaults)],
    )


async def create_assistant_if_id_free(
    db: Database, assistant_id: str, owner: str | None, fields: AssistantFields
) -> Assistant | None:
    return await _save(
        db,
        """
        INSERT INTO waypost.assistants (assistant_id, owner, graph_id, name, description, config, context, metadata)
        VALUES (%s, %s, %s, coalesce(%s, 'Untitled'), %s, coalesce(%s, '{}'::jsonb), coalesce(%s, '{}'::jsonb), %s)
        ON CONFLICT DO NOTHING
        """,
        [assistant_id, owner, *_params(fields)],
    )


async def add_version(db: Database, assistant_id: str, fields: AssistantFields) -> Assistant | None:
    return await _save(
        db,
        """
        UPDATE waypost.assistants
        SET graph_id = coalesce(%s, graph_id), name = coalesce(%s, name), description = coalesce(%s, description),
            config = coalesce(%s, config), context = coalesce(%s, context), metadata = metadata || %s,
            version = highest_version + 1, highest_version = highest_version + 1, updated_at = now()
        WHERE assistant_id = %s
        """,
        [*_params(fields), assistant_id],
    )


async def use_version(db: Database, assistant_id: str, version: int) -> Assistant | None:
    row = await db.row(
        f"""
        WITH chosen AS (SELECT * FROM waypost.assistant_versions WHERE assistant_id = %s AND version = %s)
        UPDATE waypost.assistants SET ({_VERSIONED}) = (SELECT {_VERSIONED} FROM chosen), updated_at = now()
        WHERE assistant_id = (SELECT assistant_id FROM chosen) RETURNING *
        """,
        (assistant_id, version),
    )
    return _assistant(row)


async def get_assistant(db: Database, assistant_id: str, scope: Scope) -> Assistant | None:
    where = _within(scope).add("assistant_id = %s", assistant_id)
    return _assistant(await db.row(f"SELECT * FROM waypost.assistants WHERE {where}", where.params))


async def delete_assistant(db: Database, assistant_id: str) -> None:
    await db.rows("DELETE FROM waypost.assistants WHERE assistant_id = %s", (assistant_id,))


async def thread_ids_of_assistant(db: Database, assistant_id: str, scope: Scope) -> list[str]:
    where = visible(scope).contains("metadata", {"assistant_id": assistant_id})
    rows = await db.rows(f"SELECT thread_id FROM waypost.threads thread WHERE {where}", where.params)
    return [row["thread_id"] for row in rows]


def matching(scope: Scope, wanted: AssistantFilter, served: list[str]) -> Conditions:
    return (
        _within(scope)
        .add("NOT is_default OR graph_id = ANY(%s)", served)
        .add_if_given("graph_id = %s", wanted.graph_id)
        .add_if_given("strpos(lower(name), lower(%s)) > 0", wanted.name)
        .contains("metadata", wanted.metadata)
    )


async def search_assistants(
    db: Database, where: Conditions, sort_by: AssistantSort, descending: bool, limit: int, offset: int
) -> list[Assistant]:
    rows = await db.rows(
        f"SELECT * FROM waypost.assistants WHERE {where}"
        f" ORDER BY {sort_by} {'DESC' if descending else 'ASC'}, name, assistant_id LIMIT %s OFFSET %s",
        [*where.params, limit, offset],
    )
    return [Assistant.model_validate(row) for row in rows]


async def count_assistants(db: Database, where: Conditions) -> int:
    return int(await db.value(f"SELECT count(*) FROM waypost.assistants WHERE {where}", where.params))


async def list_versions(
    db: Database, assistant_id: str, metadata: Mapping[str, Any] | None, limit: int, offset: int
) -> list[AssistantVersion]:
    where = Conditions().add("assistant_id = %s", assistant_id).contains("metadata", metadata)
    rows = await db.rows(
        f"SELECT * FROM waypost.assistant_versions WHERE {where} ORDER BY version DESC LIMIT %s OFFSET %s",
        [*where.params, limit, offset],
    )
    return [AssistantVersion.model_validate(row) for row in rows]


def _within(scope: Scope) -> Conditions:
    where = Conditions().add_if_given("owner IS NULL OR owner = %s", scope.owner)
    return where.matches_filter("metadata", scope.metadata)


async def _save(db: Database, change: str, params: list[Any]) -> Assistant | None:
    """Makes a change, and records what results as a version."""
    row = await db.row(
        f"""
        WITH saved AS ({change} RETURNING *), recorded AS (
            INSERT INTO waypost.assistant_versions (assistant_id, {_VERSIONED})
            SELECT assistant_id, {_VERSIONED} FROM saved
            ON CONFLICT (assistant_id, version) DO UPDATE SET description = excluded.description
        )
        SELECT * FROM saved
        """,
        params,
    )
    return _assistant(row)


def _params(fields: AssistantFields) -> list[Any]:
    documents = (fields.config, fields.context, fields.metadata)
    as_json = [None if document is None else Jsonb(document) for document in documents]
    return [fields.graph_id, fields.name, fields.description, *as_json]


def _assistant(row: Row | None) -> Assistant | None:
    return None if row is None else Assistant.model_validate(row)
