"""Which of a thread's values SQL can match, and the same match for the rest."""

from typing import Any

_MAX_TEXT = 256


def short_entries(values: Any) -> dict[str, Any]:
    """All that `threads.searchable` holds of a large state."""
    entries = values.items() if isinstance(values, dict) else ()
    return {key: value for key, value in entries if _is_short(key) and _is_short(value)}


def contains(value: Any, part: Any) -> bool:
    """As Postgres's `@>` on JSON objects."""
    if isinstance(part, dict):
        return isinstance(value, dict) and all(
            key in value and contains(value[key], part[key]) for key in part
        )
    if isinstance(part, list):
        return isinstance(value, list) and all(any(contains(item, each) for item in value) for each in part)
    return bool(value == part) and isinstance(value, bool) == isinstance(part, bool)


def _is_short(value: Any) -> bool:
    if isinstance(value, str):
        return len(value) <= _MAX_TEXT and "\0" not in value
    return value is None or isinstance(value, int | float)
