"""Turns the `store` section of langgraph.json into the arguments of `open_store`."""

from typing import Any, cast

from langchain_core.embeddings import Embeddings
from langgraph.store.base import ensure_embeddings

from waypost.domain.errors import StartupError
from waypost.runtime.project import Project, is_file_path


def store_options(project: Project) -> dict[str, Any]:
    store = project.config.store
    options: dict[str, Any] = {"index": None, "ttl": store.ttl.model_dump(exclude_none=True)}
    if store.index:
        try:
            embeddings = _embeddings(project, store.index.embed)
        except StartupError as error:
            raise StartupError(f"`store.index.embed`: {error.message}") from error
        except Exception as error:
            raise StartupError(project.explain(error, "`store.index.embed`")) from error
        options["index"] = {**store.index.model_dump(exclude_none=True), "embed": embeddings}
    return options


def _embeddings(project: Project, embed: str) -> Embeddings:
    if not _names_project_code(project, embed):
        return ensure_embeddings(embed)
    target = project.load(embed)
    if isinstance(target, type) and issubclass(target, Embeddings):
        return target()
    if not isinstance(target, Embeddings) and not callable(target):
        raise StartupError(f"`{embed}` must be a function or an Embeddings object.")
    return ensure_embeddings(cast(Any, target))


def _names_project_code(project: Project, embed: str) -> bool:
    """Tell `./embed.py:name` and `package.module:name` from `provider:model`. No provider has a dot."""
    location, colon, _ = embed.partition(":")
    if not colon:
        return False
    return is_file_path(location) or "." in location or (project.root / f"{location}.py").is_file()
