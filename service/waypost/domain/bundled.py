"""Where the files that ship with Waypost are, in a wheel or in a checkout."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent.parent
_ROOT = _PACKAGE / "_bundled" if (_PACKAGE / "_bundled").is_dir() else _PACKAGE.parent.parent

GRAPHS = _ROOT / "graphs"
MIGRATIONS = _ROOT / "migrations"
