"""Routes for the audit log."""

import csv
import io
from collections.abc import AsyncIterator, Iterable
from datetime import datetime
from typing import Annotated, Any, Literal
from uuid import UUID

import orjson
from fastapi import Query, Response
from fastapi.responses import StreamingResponse

from waypost.api import review_schemas as schemas
from waypost.api.query_times import QueryTime
from waypost.api.routing import Call, reply, router
from waypost.domain.audit import Action, AuditEntry, AuditFilter, audit_view
from waypost.domain.encoding import encode
from waypost.operations.audit import export_entries, list_entries

routes = router("Audit")

_PAGE_SIZE = 100
_FORMULA_STARTS = tuple("=+-@\uff1d\uff0b\uff0d\uff20")  # some spreadsheets also read the full-width forms
_CSV_HEADERS = {
    "Content-Disposition": 'attachment; filename="audit.csv"',
    "X-Content-Type-Options": "nosniff",
}
_CSV_DOCS: dict[int | str, dict[str, Any]] = {200: {"content": {"text/csv": {"schema": {"type": "string"}}}}}


@routes.get("/audit", response_model=schemas.AuditPage, responses=_CSV_DOCS)
async def list_audit(
    call: Call,
    thread_id: str | None = None,
    review_id: UUID | None = None,
    actor: str | None = None,
    action: Action | None = None,
    since: Annotated[QueryTime | None, Query(description="Inclusive. Without a zone, UTC.")] = None,
    until: Annotated[QueryTime | None, Query(description="Exclusive.")] = None,
    limit: Annotated[int | None, Query(ge=1, description="By default 100, and for CSV all.")] = None,
    cursor: schemas.Cursor = None,
    format: Literal["json", "csv"] | None = None,
) -> Response:
    """Newest first. For an admin, or a holder of the permission `audit`."""
    call.refuse_unknown_query()
    wanted = AuditFilter(thread_id, str(review_id) if review_id else None, actor, action, since, until)
    before = int(cursor) if cursor else None
    as_csv = format == "csv" or (format is None and "text/csv" in call.headers.get("accept", ""))
    if as_csv and limit is None:
        pages = export_entries(call.service, call.caller, wanted, before)
        return StreamingResponse(_csv_file(pages), headers=_CSV_HEADERS, media_type="text/csv")

    size = call.page_size(limit or min(_PAGE_SIZE, call.service.settings.max_page_size))
    found = await list_entries(call.service, call.caller, wanted, before, size + 1)
    if as_csv:
        return Response(_csv_head() + _csv_entries(found[:size]), headers=_CSV_HEADERS, media_type="text/csv")
    next_cursor = str(found[size - 1].audit_id) if found[size:] else None
    return reply({"items": [audit_view(entry) for entry in found[:size]], "next_cursor": next_cursor})


async def _csv_file(pages: AsyncIterator[list[AuditEntry]]) -> AsyncIterator[str]:
    yield _csv_head()
    async for entries in pages:
        yield _csv_entries(entries)


def _csv_head() -> str:
    return (
        "\ufeff" + ",".join(schemas.AuditEntry.model_fields) + "\r\n"
    )  # the mark tells Excel that it is UTF-8


def _csv_entries(entries: Iterable[AuditEntry]) -> str:
    text = io.StringIO()
    # All in quotes, so that a spreadsheet that splits at `;` cannot begin a cell in the middle of a value.
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows(
        map(_cell, audit_view(entry).values()) for entry in entries
    )
    return text.getvalue()


def _cell(value: Any) -> str:
    match value:
        case None:
            return ""
        case datetime():
            return value.isoformat()
        case orjson.Fragment():
            value = encode(value).decode()
    text = str(value)
    return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) or text.startswith(("\t", "\r")) else text
