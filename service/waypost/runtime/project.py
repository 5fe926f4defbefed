"""A LangGraph project: its langgraph.json, its environment and the objects that it names.

Nothing here imports LangGraph, which reads some variables on import: a project's `env` must come first.
"""

import json
import os
import traceback
from collections.abc import Mapping
from functools import cached_property, reduce
from pathlib import Path
from types import ModuleType
from typing import Any

from dotenv import dotenv_values, load_dotenv
from pydantic import ValidationError

from waypost.domain import bundled
from waypost.domain.errors import StartupError
from waypost.domain.project import ProjectConfig
from waypost.runtime.importing import Importer

CONFIG_FILE = "langgraph.json"


class Project:
    def __init__(self, path: Path, config: ProjectConfig) -> None:
        self.path = path
        self.root = path.parent
        self.config = config
        self.bundled = self.root == bundled.GRAPHS

    def load(self, spec: str) -> Any:
        """The object named by `./file.py:name` or `package.module:name`."""
        location, _, name = spec.strip().rpartition(":")
        if not location or not all(part.isidentifier() for part in name.split(".")):
            raise StartupError(f"`{spec}` must look like `./file.py:name` or `package.module:name`.")
        module = self._import(location)
        try:
            return reduce(getattr, name.split("."), module)
        except AttributeError:
            raise StartupError(f"{location} defines no `{name}`.") from None
        except Exception as error:  # a module's __getattr__ can build the object on demand
            raise StartupError(self.explain(error, location)) from error

    def explain(self, error: BaseException, fallback_place: str) -> str:
        """A failure of the project's code in one line: the file, the line and the cause."""
        places = [(frame.filename, frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
        cause = f"{type(error).__name__}: {error}"
        if isinstance(error, SyntaxError) and error.filename:
            places.append((error.filename, error.lineno))
            cause = f"{type(error).__name__}: {error.msg}"
        elif isinstance(error, ModuleNotFoundError):
            cause += ". Install the project's dependencies in the environment that runs Waypost."
        for filename, line in reversed(places):
            if self.owns(filename):
                return f"{os.path.relpath(filename, self.root)}, line {line}: {cause}"
        return f"{fallback_place}: {cause}"

    def owns(self, filename: str) -> bool:
        """Whether a file is the project's own code. A virtual environment inside the project is not."""
        file = Path(filename)
        for folder in self._code_folders:
            if file.is_relative_to(folder):
                return "site-packages" not in file.relative_to(folder).parts
        return False

    @cached_property
    def _code_folders(self) -> list[Path]:
        return [self.root, *((self.root / name).resolve() for name in self.config.dependencies)]

    @cached_property
    def _importer(self) -> Importer:
        return Importer(self.root, self.config.dependencies)

    def _import(self, location: str) -> ModuleType:
        file = self._file_at(location) if is_file_path(location) else None
        try:
            return self._importer.import_file(file) if file else self._importer.import_module(location)
        except (Exception, SystemExit) as error:
            raise StartupError(self.explain(error, location)) from error

    def _file_at(self, location: str) -> Path:
        path = (self.root / location.replace("\\", "/")).resolve()
        file = path / "__init__.py" if path.is_dir() else path
        if file.suffix != ".py" or not file.is_file():
            raise StartupError(f"There is no Python file {location} in {self.root}.")
        return file


def is_file_path(location: str) -> bool:
    return location.endswith(".py") or "/" in location or "\\" in location


def load_project(path: Path | None) -> Project:
    """Read a project and put its `env` into this process's environment."""
    project = read_project(path)
    _apply_env(project)
    return project


def read_project(path: Path | None) -> Project:
    """Parse a langgraph.json, with no side effects: by default the working folder's, else the bundled."""
    if path is None:
        path = Path(CONFIG_FILE) if Path(CONFIG_FILE).exists() else bundled.GRAPHS
    path = path / CONFIG_FILE if path.is_dir() else path
    # The file itself may be a link, as in a Kubernetes ConfigMap. Its paths count from where the link is.
    path = path.parent.resolve() / path.name
    try:
        return Project(path, ProjectConfig.model_validate(json.loads(path.read_bytes())))
    except OSError as error:
        raise StartupError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise _not_utf8(path, error) from error
    except json.JSONDecodeError as error:
        place = f"{path}, line {error.lineno}, column {error.colno}"
        raise StartupError(f"{place}: not valid JSON: {error.msg}.") from error
    except ValidationError as error:
        raise StartupError("\n".join(f"{path}: {_describe(issue)}." for issue in error.errors())) from error


def _describe(issue: Mapping[str, Any]) -> str:
    key = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in issue["loc"]).lstrip(".")
    plainer = {"extra_forbidden": "unknown key", "missing": "missing", "model_type": "expected a JSON object"}
    cause: str = plainer.get(issue["type"], issue["msg"].removeprefix("Value error, "))
    return f"`{key}`: {cause}" if key else cause


def _apply_env(project: Project) -> None:
    env = project.config.env
    if project.bundled and _has_settings_for_examples(working_env := Path(".env").absolute()):
        env = str(working_env)
    source = project.root / env if isinstance(env, str) else project.path
    try:
        if isinstance(env, str):
            load_dotenv(source, encoding="utf-8-sig")
        else:
            os.environ.update({name: value for name, value in env.items() if name not in os.environ})
    except UnicodeDecodeError as error:
        raise _not_utf8(source, error) from error
    except (OSError, ValueError) as error:
        raise StartupError(f"Cannot set the environment from {source}: {error}.") from error


def _has_settings_for_examples(env_file: Path) -> bool:
    """Another application's file must not steer them, as by turning on tracing."""
    return any(name.startswith("GRAPHS_") for name in dotenv_values(env_file, encoding="utf-8-sig"))


def _not_utf8(path: Path, error: UnicodeDecodeError) -> StartupError:
    line = error.object.count(b"\n", 0, error.start) + 1
    return StartupError(f"{path}, line {line}: not UTF-8 text. Save the file as UTF-8.")
