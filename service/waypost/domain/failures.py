"""What a client may learn about an exception that a graph raised."""

import builtins

from typing_extensions import TypedDict  # pydantic needs this one before Python 3.12

from waypost.domain.errors import WaypostError

_WITHHELD = "The graph failed. The cause is in the server's log, under the run's id."
_MAX_MESSAGE = 4000
# Others' text, from a driver or a model's SDK, tends to hold hosts, paths and keys.
_PUBLIC_PACKAGES = ("builtins", "langgraph", "pydantic_core")


class Failure(TypedDict):
    error: str
    message: str


def describe_failure(error: BaseException) -> Failure:
    kind = type(error)
    public = isinstance(error, WaypostError) or (
        kind.__module__.partition(".")[0] in _PUBLIC_PACKAGES and not isinstance(error, OSError)
    )
    message = str(error)[:_MAX_MESSAGE] if public else _WITHHELD
    storable = message.replace("\0", "\ufffd").encode(errors="replace").decode()
    return {"error": kind.__name__, "message": storable}


def describe_stored_failure(text: str) -> str:
    """A checkpoint keeps a task's exception as its repr, so only the name tells whose text it is."""
    name = text.partition("(")[0]
    kind = getattr(builtins, name, None)
    return text if isinstance(kind, type) and not issubclass(kind, OSError) else f"{name}()"
