"""Lists in a query string. Clients repeat the parameter, join with commas, send a JSON list, or send it empty."""

from collections.abc import Collection

import orjson

from waypost.domain.errors import Invalid


def split_list(given: list[str] | None) -> list[str]:
    items: list[str] = []
    for each in given or ():
        try:
            items += map(str, orjson.loads(each)) if each.startswith("[") else each.split(",")
        except orjson.JSONDecodeError:
            items.append(each)
    return [item.strip() for item in items if item]


def choices(parameter: str, given: list[str] | None, known: Collection[str]) -> set[str]:
    items = split_list(given)
    if unknown := [item for item in items if item not in known]:
        raise Invalid(f"{parameter}: `{unknown[0]}` is not one of {', '.join(known)}.")
    return set(items)
