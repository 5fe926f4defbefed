"""Reading the audit log."""

from collections.abc import AsyncIterator

from waypost.db import audit
from waypost.domain.access import Caller
from waypost.domain.audit import AuditEntry, AuditFilter
from waypost.domain.errors import Forbidden
from waypost.operations.service import Service

AUDIT_PERMISSION = "audit"
_EXPORT_PAGE = 500


async def list_entries(
    service: Service, caller: Caller, wanted: AuditFilter, before_id: int | None, limit: int
) -> list[AuditEntry]:
    _check_auditor(caller)
    return await audit.list_entries(service.db, wanted, before_id, limit)


def export_entries(
    service: Service, caller: Caller, wanted: AuditFilter, before_id: int | None
) -> AsyncIterator[list[AuditEntry]]:
    """All that match, a page at a time."""
    _check_auditor(caller)

    async def pages(before_id: int | None) -> AsyncIterator[list[AuditEntry]]:
        while entries := await audit.list_entries(service.db, wanted, before_id, _EXPORT_PAGE):
            yield entries
            before_id = entries[-1].audit_id

    return pages(before_id)


def _check_auditor(caller: Caller) -> None:
    if not caller.is_admin and AUDIT_PERMISSION not in caller.permissions:
        raise Forbidden(f"Reading the audit log takes an admin, or the permission `{AUDIT_PERMISSION}`.")
