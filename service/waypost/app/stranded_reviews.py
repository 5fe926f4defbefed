"""Finds, before a deploy, the pending reviews that it would leave with no node to go back to."""

from contextlib import nullcontext

from waypost.app.database import data_dir, has_database
from waypost.db import reviews
from waypost.db.catalog import has_table
from waypost.db.embedded import embedded_postgres
from waypost.db.event_loop import run_to_end
from waypost.db.pool import Database, connect
from waypost.domain.settings import Settings
from waypost.runtime.check import NeedsUser, build_for_inspection
from waypost.runtime.graphs import Graphs
from waypost.runtime.paused_nodes import why_stranded

_LISTED = 20  # for each node


def stranded_reviews(settings: Settings, graphs: Graphs) -> list[str]:
    """A paragraph for each missing node. No database is created or migrated."""
    if not has_database(settings):
        return []
    given = settings.database_url
    with nullcontext(given) if given else embedded_postgres(data_dir(settings)) as url:
        connect(url).close()  # says at once, and why, if it cannot be reached
        return run_to_end(_describe(url, graphs))


async def _describe(url: str, graphs: Graphs) -> list[str]:
    paragraphs = []
    async with Database(url, size=2) as db:
        for group in await reviews.pending_groups(db) if await has_table(db, "waypost.reviews") else ():
            if cause := _cause(graphs, group):
                found = await reviews.reviews_in_group(db, group)
                lines = [
                    f"  review {row['review_id']} on thread {row['thread_id']}" for row in found[:_LISTED]
                ]
                more = [f"  and {len(found) - _LISTED} more"] if found[_LISTED:] else []
                paragraphs.append(
                    "\n".join([f"{cause} These pending reviews could not be answered:", *lines, *more])
                )
    return paragraphs


def _cause(graphs: Graphs, group: reviews.PendingGroup) -> str | None:
    if group.graph_id not in graphs:
        return f"There is no graph `{group.graph_id}`."
    try:
        graph = build_for_inspection(graphs, group.graph_id)
    except NeedsUser:
        return None
    return why_stranded(graph, group.graph_id, group.nodes, group.known_inner_nodes)
