"""Timestamps in a query string."""

import re
from datetime import UTC, datetime
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator

# Only after a time of day, since a space may also stand between the date and the time.
_SPACE_BEFORE_OFFSET = re.compile(r"(:\d\d(?:[.,]\d+)?) (?=\d\d(?::?\d\d)?\Z)")


def _with_plus_restored(given: object) -> object:
    """A `+` that was not escaped arrives as a space."""
    return _SPACE_BEFORE_OFFSET.sub(r"\1+", given) if isinstance(given, str) else given


def _zoned(moment: datetime) -> datetime:
    return moment.replace(tzinfo=moment.tzinfo or UTC)


QueryTime = Annotated[datetime, BeforeValidator(_with_plus_restored), AfterValidator(_zoned)]
