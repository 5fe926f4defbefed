"""Erases a thread's payloads from the audit log, for a privacy request."""

from waypost.db import audit, lifecycle
from waypost.db.pool import Database
from waypost.db.threads import get_thread
from waypost.domain.access import EVERYTHING
from waypost.domain.audit import AuditFilter
from waypost.domain.errors import NotFound


async def erase_thread_payloads(
    db: Database, thread_id: str, actor: str, *, delete_thread: bool
) -> tuple[int, bool]:
    """Returns how many entries lost their payloads, and whether the thread is still there."""
    exists = await get_thread(db, thread_id, EVERYTHING) is not None
    if not exists and not await audit.list_entries(db, AuditFilter(thread_id), None, 1):
        raise NotFound(f"Thread `{thread_id}` is not in the database, nor in the audit log.")
    if delete_thread:  # first, as that writes entries for its open reviews
        await lifecycle.delete_threads(db, [thread_id])
    return await audit.erase_payloads(db, thread_id, actor), exists and not delete_thread
