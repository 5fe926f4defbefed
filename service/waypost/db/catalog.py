"""What a database holds, for one that Waypost may not have set up."""

from waypost.db.pool import Database


async def has_table(db: Database, name: str) -> bool:
    return await db.value("SELECT to_regclass(%s)", (name,)) is not None
