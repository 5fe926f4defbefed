"""Watches the event loop from a thread: how late it runs, and whose code holds it up."""

import asyncio
import sys
import threading
import time
import traceback
from types import FrameType
from typing import Any

import structlog

from waypost.operations.service import Service
from waypost.runtime.project import Project
from waypost.worker.duties import Loop
from waypost.worker.meters import LOOP_LAG_SECONDS

_BEAT_SECONDS = 0.1
_ADVICE = "Await slow calls, or make the node a plain `def`, which runs in a thread."

logger = structlog.get_logger()


def duties(service: Service) -> list[Loop]:
    return [Watchdog(service.graphs.project, service.settings.blocked_loop_seconds).run()]


class Watchdog:
    def __init__(self, project: Project, patience: float) -> None:
        self._project = project
        self._patience = patience
        self._due = time.monotonic()
        self._over = threading.Event()

    async def run(self) -> None:
        threading.Thread(
            target=self._watch, args=[threading.get_ident()], name="watchdog", daemon=True
        ).start()
        try:
            while True:
                self._due = time.monotonic() + _BEAT_SECONDS
                await asyncio.sleep(_BEAT_SECONDS)
                LOOP_LAG_SECONDS.observe(max(0, time.monotonic() - self._due))
        finally:
            self._over.set()

    def _watch(self, loop_thread: int) -> None:
        """A loop that is merely busy is late too. A blocked one is found in the same call twice."""
        suspect: FrameType | None = None
        reported: FrameType | None = None
        while not self._over.wait(self._patience / 4):
            late = time.monotonic() - self._due
            if late < self._patience / 2:
                suspect = reported = None
                continue
            stack = [frame for frame, _ in traceback.walk_stack(sys._current_frames()[loop_thread])]
            own = [frame for frame in stack if self._project.owns(frame.f_code.co_filename)] or stack[:1]
            if late >= self._patience and own[-1] is suspect and suspect is not reported:
                reported = suspect
                logger.warning(
                    "The event loop is blocked, and every run and request of this process waits",
                    seconds=round(late, 1),
                    at=f"{own[0].f_code.co_filename}:{own[0].f_lineno} in {own[0].f_code.co_name}",
                    **_node_in(stack),
                )
            suspect = own[-1]


def _node_in(stack: list[FrameType]) -> dict[str, Any]:
    """Another thread cannot read a task's context, but LangGraph's frames hold the node's config."""
    for frame in stack:
        if frame.f_globals.get("__name__", "").startswith(("langgraph.", "langchain_core.")):
            config = frame.f_locals.get("config")
            facts = config.get("metadata", {}) if isinstance(config, dict) else {}
            if "langgraph_node" in facts:
                ids = {name: facts.get(name) for name in ("run_id", "thread_id", "graph_id")}
                return {"node": facts["langgraph_node"], **ids, "advice": _ADVICE}
    return {}
