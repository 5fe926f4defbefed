"""Makes a new project out of one bundled example."""

import ast
import json
from collections.abc import Iterator
from pathlib import Path

from waypost.domain import bundled
from waypost.domain.errors import StartupError
from waypost.runtime.project import CONFIG_FILE, Project, read_project

# Written only where the folder has no such file yet.
_OPTIONAL_FILES = {
    ".env": (
        "# With no model, the graph works by keyword rules.\n"
        "# To use one, install its LangChain package and set:\n"
        "# GRAPHS_MODEL=openai:<model name>\n"
        "# OPENAI_API_KEY=\n"
    ),
    ".gitignore": ".env\n.venv/\n.waypost/\n__pycache__/\n",
}


def create_project(folder: Path, example: str) -> None:
    examples = read_project(bundled.GRAPHS)
    if example not in examples.config.graphs:
        raise StartupError(
            f"There is no example `{example}`. Choose from: {', '.join(examples.config.graphs)}."
        )
    files = {
        folder / file.relative_to(examples.root): file.read_bytes() for file in _files(examples, example)
    }
    files[folder / CONFIG_FILE] = _config(examples, example).encode()
    if taken := sorted(path for path in files if _is_taken(path)):
        raise StartupError(f"{taken[0]} already exists, so nothing was written. Choose another folder.")
    files |= {
        folder / name: text.encode() for name, text in _OPTIONAL_FILES.items() if not _is_taken(folder / name)
    }
    try:
        for path, content in files.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("xb") as file:
                file.write(content)
    except OSError as error:
        raise StartupError(f"Cannot write {error.filename or folder}: {error.strerror}.") from error


def _is_taken(path: Path) -> bool:
    return path.exists() or path.is_symlink()


def _config(examples: Project, example: str) -> str:
    config = {
        "dependencies": ["."],
        "graphs": {example: examples.config.graphs[example].model_dump(exclude_none=True)},
        "env": ".env",
    }
    rules = [rule.model_dump(exclude_unset=True) for rule in examples.config.reviews if rule.graph == example]
    return json.dumps({**config, "reviews": rules} if rules else config, indent=2, ensure_ascii=False) + "\n"


def _files(examples: Project, example: str) -> set[Path]:
    """The example's own module or package, and all the others that it imports, however indirectly."""
    entry = Path(examples.config.graphs[example].path.rpartition(":")[0])
    pending = [entry.parts[0].removesuffix(".py")]
    files: set[Path] = set()
    while pending:
        for file in set(_files_of_module(examples.root, pending.pop())) - files:
            files.add(file)
            if file.suffix == ".py":
                pending += _top_level_imports(file)
    return files


def _files_of_module(root: Path, name: str) -> Iterator[Path]:
    for path in (root / f"{name}.py", *(root / name).rglob("*")):
        parts = path.relative_to(root).parts
        if path.is_file() and not any(part == "__pycache__" or part.startswith(".") for part in parts):
            yield path


def _top_level_imports(file: Path) -> Iterator[str]:
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield node.module.partition(".")[0]
