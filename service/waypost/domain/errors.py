"""Every failure that Waypost explains to a person. The message is safe to show to them."""

from typing import Any


class WaypostError(Exception):
    def __init__(self, message: str, **facts: Any) -> None:
        super().__init__(message)
        self.message = message
        self.facts = facts  # sent beside `detail`, for programs


class StartupError(WaypostError):
    """The configuration or the surroundings do not let a command work."""


class BadRequest(WaypostError):
    """The request is well formed, but cannot apply to the thing it names."""


class Invalid(WaypostError):
    """A field of the request is wrong."""


class Unauthenticated(WaypostError):
    pass


class Forbidden(WaypostError):
    pass


class NotFound(WaypostError):
    pass


class Conflict(WaypostError):
    """The request clashes with the present state."""


class TooLarge(WaypostError):
    pass


class Overloaded(WaypostError):
    """A queue is full. The same request may work later."""


class Unavailable(WaypostError):
    """The database is away. The same request may work later."""
