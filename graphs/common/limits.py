"""Limits that an operator can set."""

import os


def tool_timeout() -> float:
    """Seconds that one attempt at a tool or a search may take."""
    return float(os.environ.get("GRAPHS_TOOL_TIMEOUT") or 5)
