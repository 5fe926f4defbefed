"""The one search tool behind every example: BM25 over a folder, by SQLite's full-text index."""

import asyncio
import os
import re
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

from typing_extensions import TypedDict

from common.text import best_sentences, coverage, sentences, terms

BUNDLED_DOCUMENTS = Path(__file__).parent / "documents"
# The share of a query's terms that a passage needs in order to answer it, and to bear on it at all.
RELEVANT_COVERAGE = 0.5
RELATED_COVERAGE = 0.3

_index_lock = threading.Lock()


class Passage(TypedDict):
    source: str
    title: str
    text: str


async def search(query: str, limit: int = 4) -> list[Passage]:
    """The best passages for a query. To search the web instead, replace the body of this function."""
    folder = Path(os.environ.get("GRAPHS_DOCS") or BUNDLED_DOCUMENTS)
    return await asyncio.to_thread(_search_folder, folder, query, limit)


def relevant(query: str, passages: Sequence[Passage]) -> list[Passage]:
    """The passages that cover most of the query's terms, if any does so well enough."""
    scores = [coverage(query, f"{found['title']} {found['text']}") for found in passages]
    needed = max([RELEVANT_COVERAGE, *scores])
    return [found for found, score in zip(passages, scores, strict=True) if score >= needed]


def key_sentence(query: str, passage: Passage) -> str:
    return (best_sentences(query, [passage["text"]], 1) or sentences(passage["text"]) or [passage["title"]])[
        0
    ]


def cited(text: str, source: str) -> str:
    return f"{text} [{source}]"


def as_evidence(passages: Sequence[Passage]) -> str:
    """Passages as a prompt shows them, each followed by the source to cite."""
    return "\n\n".join(cited(passage["text"], passage["source"]) for passage in passages)


def _search_folder(folder: Path, query: str, limit: int) -> list[Passage]:
    any_term = " OR ".join(f'"{term}"' for term in dict.fromkeys(terms(query)))
    if not any_term:
        return []
    with _index_lock:
        rows = _index(folder).execute(
            "SELECT source, title, text FROM passages WHERE passages MATCH ? ORDER BY rank LIMIT ?",
            (any_term, limit),
        )
        return [Passage(source=source, title=title, text=text) for source, title, text in rows]


@cache
def _index(folder: Path) -> sqlite3.Connection:
    if not folder.is_dir():
        raise ValueError(f"GRAPHS_DOCS is not a folder: {folder}")
    index = sqlite3.connect(":memory:", check_same_thread=False)
    index.execute(
        "CREATE VIRTUAL TABLE passages USING fts5(terms, source UNINDEXED, title UNINDEXED, text UNINDEXED)"
    )
    index.executemany(
        "INSERT INTO passages VALUES (:terms, :source, :title, :text)",
        ({**found, "terms": " ".join(terms(f"{found['title']} {found['text']}"))} for found in _read(folder)),
    )
    return index


def _read(folder: Path) -> Iterator[Passage]:
    """Each paragraph of each Markdown or text file, titled by the heading above it."""
    for path in sorted(folder.rglob("*")):
        if path.suffix.lower() not in (".md", ".txt") or not path.is_file():
            continue
        title = path.stem
        for block in re.split(r"\n\s*\n|^(#+ .*)$", path.read_text("utf-8", "replace"), flags=re.MULTILINE):
            text = " ".join((block or "").split())
            if re.match("#+ ", text):
                title = text.lstrip("# ")
            elif text:
                yield Passage(source=path.relative_to(folder).as_posix(), title=title, text=text)
