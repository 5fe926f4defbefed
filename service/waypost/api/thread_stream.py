"""The route that follows all of a thread's runs."""

from typing import Annotated, get_args
from urllib.parse import quote, urlencode

from fastapi import Header, Query, Response

from waypost.api.following import SSE_DOCS, event_stream
from waypost.api.query_lists import choices
from waypost.api.routing import Call, ThreadIdInPath, router
from waypost.api.runs import AFTER_DOCS
from waypost.operations.streams import ThreadStreamMode, follow_thread

routes = router("Threads")

_MODES = get_args(ThreadStreamMode)


@routes.get("/threads/{thread_id}/stream", responses=SSE_DOCS, response_class=Response)
async def join_thread_stream(
    call: Call,
    thread_id: ThreadIdInPath,
    stream_mode: Annotated[list[str] | None, Query(description=f"Any of {', '.join(_MODES)}.")] = None,
    stream_modes: Annotated[list[str] | None, Query(description="The same as `stream_mode`.")] = None,
    after: Annotated[str | None, Query(description=AFTER_DOCS)] = None,
    last_event_id: Annotated[str | None, Header(description="`-1` replays all runs that are kept.")] = None,
) -> Response:
    """Replays the current run and follows later ones. Each ends with `metadata` of status `run_done`."""
    modes = choices("stream_mode", [*(stream_mode or ()), *(stream_modes or ())], _MODES) or {"run_modes"}
    stream = await follow_thread(call.service, call.caller, thread_id, last_event_id or after, modes)
    query = urlencode({"stream_mode": sorted(modes), "after": stream.start}, doseq=True)
    rejoin = call.link(f"/threads/{quote(thread_id, safe='')}/stream?{query}")
    return event_stream(call, stream.frames, {"Location": rejoin})
