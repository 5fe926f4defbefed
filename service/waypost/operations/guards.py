"""Keeps callers from getting round a review that needs a permission, and reviewers to their reviews."""

from waypost.db.audit import record_override
from waypost.domain.access import Caller, Scope
from waypost.domain.errors import Forbidden
from waypost.domain.threads import Thread
from waypost.operations.service import Service


def is_guarded(service: Service, graph_id: str | None) -> bool:
    return any(rule.graph == graph_id and rule.permission for rule in service.config.reviews)


async def forbid_on_guarded_graph(
    service: Service, caller: Caller, thread_id: str, graph_id: str | None, what: str
) -> None:
    """An admin is let through, on the record. The entry comes first, so that no override can go without one."""
    if not is_guarded(service, graph_id):
        return
    if not caller.is_admin:
        raise Forbidden(
            f"Graph `{graph_id}` has reviews that need a permission, so only an admin may use {what}."
        )
    await record_override(service.db, caller.identity, thread_id, graph_id, f"Used {what}.")


def forbid_reviewer_unless_owner(caller: Caller, scope: Scope, thread: Thread) -> None:
    if scope.reviewer and thread.owner != caller.identity:
        raise Forbidden("On someone else's thread, a reviewer may only answer its reviews.")
