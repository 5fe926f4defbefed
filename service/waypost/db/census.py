"""Counts of what is waiting, over all replicas. Each reads only the rows that wait, never those that ended."""

from waypost.db.pool import Database, Row


async def waiting_runs_by_caller(db: Database) -> dict[str, int]:
    rows = await db.rows("SELECT created_by, count(*) FROM waypost.runs WHERE status = 'pending' GROUP BY 1")
    return {row["created_by"]: row["count"] for row in rows}


async def active_runs_by_graph(db: Database) -> list[Row]:
    return await db.rows(
        """
        SELECT graph_id,
            count(*) FILTER (WHERE status = 'running') AS running,
            count(*) FILTER (WHERE status = 'pending' AND not_before > now()) AS scheduled,
            count(*) FILTER (WHERE is_due) AS queued,
            count(*) FILTER (WHERE is_due AND is_head) AS claimable,
            extract(epoch FROM now() - min(since) FILTER (WHERE is_due AND is_head))::float8 AS oldest_queued
        FROM (
            SELECT graph_id, status, is_head, not_before, status = 'pending' AND not_before <= now() AS is_due,
                greatest(not_before, updated_at) AS since
            -- Not `OR`, for which the planner would read the whole table.
            FROM (SELECT * FROM waypost.runs WHERE status = 'pending'
                  UNION ALL SELECT * FROM waypost.runs WHERE status = 'running') unended) active
        GROUP BY graph_id
        """
    )


async def pending_reviews_by_graph(db: Database) -> list[Row]:
    return await db.rows(
        """
        SELECT graph_id, count(*) AS reviews, extract(epoch FROM now() - min(created_at))::float8 AS oldest_review
        FROM waypost.reviews WHERE status = 'pending' GROUP BY graph_id
        """
    )


async def unsent_webhooks(db: Database) -> int:
    unsent: int = await db.value("SELECT count(*) FROM waypost.outbox")
    return unsent
