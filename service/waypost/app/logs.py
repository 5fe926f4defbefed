"""One log on standard error: readable in a terminal, JSON lines elsewhere."""

import logging
import sys
from contextlib import suppress

import structlog
from structlog.typing import EventDict, Processor

from waypost.domain.log_text import safe_traceback

# Below a warning they say little, or quote requests and exceptions.
_CHATTY = (
    "anthropic", "httpcore", "httpx", "httpx2", "langgraph", "langsmith", "openai", "sse_starlette", "urllib3",
    "uvicorn", "watchfiles",
)  # fmt: skip


class _Stderr:
    """Our own lines skip the `logging` module, which costs several times as much."""

    def _write(self, line: str) -> None:
        with suppress(OSError):  # a full disk or a closed pipe must not fail a run
            sys.stderr.write(line + "\n")

    debug = info = warning = error = critical = msg = _write


def configure_logs(level: str, style: str) -> None:
    shared: list[Processor] = [
        structlog.contextvars.merge_contextvars,
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper(fmt="iso", utc=True),
        _with_safe_traceback,
    ]
    in_terminal = sys.stderr.isatty()
    render: Processor = (
        structlog.dev.ConsoleRenderer(colors=in_terminal and sys.platform != "win32")
        if style == "text" or (style == "auto" and in_terminal)
        else structlog.processors.JSONRenderer()
    )
    structlog.configure(
        processors=[*shared, render],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=lambda *_: _Stderr(),
        cache_logger_on_first_use=True,
    )
    handler = logging.StreamHandler()
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(
            foreign_pre_chain=[structlog.stdlib.add_logger_name, *shared], processor=render
        )
    )
    logging.basicConfig(handlers=[handler], level=level.upper(), force=True)
    for name in _CHATTY:
        logging.getLogger(name).setLevel(logging.WARNING)
    logging.getLogger("psycopg.pool").setLevel(logging.ERROR)
    # A wait is left unfinished on purpose at shutdown, so that its client rejoins.
    logging.getLogger("uvicorn.error").addFilter(
        lambda record: "without completing" not in record.getMessage()
    )


def _with_safe_traceback(_: object, __: str, line: EventDict) -> EventDict:
    if given := line.pop("exc_info", None):
        error = sys.exception() if given is True else given[1] if isinstance(given, tuple) else given
        if error:
            line["exception"] = safe_traceback(error)
    return line
