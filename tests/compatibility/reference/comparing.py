"""Lists how two observed replies differ, a line for each difference."""

import json
from difflib import SequenceMatcher

_ABSENT = object()
_LONGEST_VALUE = 100


def differences(reference, waypost):
    """Lines of the form `place: the reference's value -> Waypost's value`."""
    if reference.get("status") != waypost.get("status"):
        return [_line("status", reference.get("status"), waypost.get("status"))]  # the rest follows from it
    return list(dict.fromkeys(_compare("", reference, waypost)))


def _compare(place, theirs, ours):
    if place == "events" and isinstance(theirs, list) and isinstance(ours, list):
        yield from _compare_events(theirs, ours)
    elif isinstance(theirs, dict) and isinstance(ours, dict):
        for key in theirs | ours:
            yield from _compare(
                f"{place}.{key}".lstrip("."), theirs.get(key, _ABSENT), ours.get(key, _ABSENT)
            )
    elif isinstance(theirs, list) and isinstance(ours, list):
        if len(theirs) != len(ours):
            yield _line(f"{place}.length", len(theirs), len(ours))
        else:
            for pair in zip(theirs, ours, strict=True):
                yield from _compare(f"{place}[]", *pair)
    elif theirs != ours or isinstance(theirs, bool) != isinstance(ours, bool):
        yield _line(place, theirs, ours)


def _compare_events(theirs, ours):
    names = [event["name"] for event in theirs], [event["name"] for event in ours]
    for change, start, end, our_start, our_end in SequenceMatcher(None, *names, autojunk=False).get_opcodes():
        if change != "equal":
            yield _line("order", names[0][start:end], names[1][our_start:our_end])
            continue
        for their_event, our_event in zip(theirs[start:end], ours[our_start:our_end], strict=True):
            yield from _compare(f"event({their_event['name']})", their_event["data"], our_event["data"])


def _line(place, theirs, ours):
    return f"{place}: {_shown(theirs)} -> {_shown(ours)}"


def _shown(value):
    return "absent" if value is _ABSENT else json.dumps(value)[:_LONGEST_VALUE]
