"""Reading reviews. They are opened and closed together with runs, in the `lifecycle` migration."""

from waypost.db.pool import Database
from waypost.domain.reviews import Review


async def last_review(db: Database, thread_id: str, interrupt_ids: list[str] | None = None) -> Review | None:
    """The thread's latest review, of the given questions or of any."""
    row = await db.row(
        """
        SELECT * FROM waypost.reviews WHERE thread_id = %(thread)s
        AND (%(ids)s::text[] IS NULL OR interrupt_id = ANY(%(ids)s::text[])) ORDER BY seq DESC LIMIT 1
        """,
        {"thread": thread_id, "ids": interrupt_ids},
    )
    return None if row is None else Review.model_validate(row)
