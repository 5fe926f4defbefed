"""Notices changes to a project's code and configuration, for `--reload`."""

import os
from collections.abc import Iterator
from importlib.util import cache_from_source
from pathlib import Path

import watchfiles

from waypost.runtime.project import Project


def changed_sources(project: Project, tick_seconds: float) -> Iterator[list[str]]:
    """The files that changed, or an empty list every tick."""
    named = [project.root / name for name in (".", *project.config.dependencies)]
    folders = {path.resolve() for path in named if path.is_dir()}
    env = project.config.env
    settings_files = (project.path.name, Path(env).name if isinstance(env, str) else ".env")
    is_not_clutter = watchfiles.DefaultFilter()

    def matters(change: watchfiles.Change, path: str) -> bool:
        is_source = path.endswith(".py") or Path(path).name in settings_files
        return (
            is_source and project.owns(path) and is_not_clutter(change, os.path.relpath(path, project.root))
        )

    for changes in watchfiles.watch(
        *folders,
        watch_filter=matters,
        rust_timeout=int(tick_seconds * 1000),
        yield_on_timeout=True,
        ignore_permission_denied=True,
    ):
        paths = sorted({path for _, path in changes})
        for path in paths:
            # Python would trust its bytecode after an edit that keeps the size, within the same second.
            Path(cache_from_source(path)).unlink(missing_ok=True)
        yield [os.path.relpath(path, project.root) for path in paths]
