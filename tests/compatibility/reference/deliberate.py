"""The differences that are meant, as deliberate.toml lists them."""

import re
import tomllib
from pathlib import Path


def deliberate_differences():
    """Pairs of a title in docs/compatibility.md and a pattern for the lines that it explains."""
    listed = tomllib.loads(Path(__file__).with_suffix(".toml").read_text())
    return [(title, _compiled(pattern)) for title, patterns in listed.items() for pattern in patterns]


def _compiled(pattern):
    """`*` stands for any text, and `{a,b}` for either."""
    escaped = re.escape(pattern).replace(r"\*", ".*")
    return re.compile(re.sub(r"\\\{([\w/\\ .,-]+,[\w/\\ .,-]+)\\\}", _either, escaped))


def _either(match):
    return f"({match[1].replace(',', '|')})"
