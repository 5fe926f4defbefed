"""Tells a slip of the keyboard from a name that is merely unknown."""

from collections.abc import Iterable
from difflib import get_close_matches


def meant_by(name: str, known: Iterable[str]) -> str | None:
    """The known name, all in lower case, that `name` is a misspelling of."""
    return next(iter(get_close_matches(name[:100].lower(), known, n=1, cutoff=0.75)), None)
