"""Paths into a thread, such as `values.messages[-1].content`."""

import re
from typing import Any

Path = list[str | int]

PATH_PATTERN = r"^(values|metadata|config|interrupts)(\.[^.\[\]]+|\[-?[0-9]{1,9}\])*$"
_STEP = re.compile(r"([^.\[\]]+)|\[(-?[0-9]+)\]")


def parse_path(text: str) -> Path:
    """`text` fits `PATH_PATTERN`."""
    return [key or int(index) for key, index in _STEP.findall(text)]


def value_at(value: Any, path: Path) -> Any:
    """None where the path leads nowhere."""
    for step in path:
        if isinstance(step, str) and isinstance(value, dict):
            value = value.get(step)
        elif isinstance(step, int) and isinstance(value, list) and -len(value) <= step < len(value):
            value = value[step]
        else:
            return None
    return value
