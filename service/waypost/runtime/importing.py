"""Imports a project's files as its own code would.

A checkpoint names each class by its module. So a file is run only once, and its module name follows from
its place in the project, never from where the project sits on disk.
"""

import importlib
import importlib.util
import os
import re
import sys
from collections.abc import Sequence
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType

# The parent of modules that cannot go by their plain name. Stored checkpoints may hold it: do not rename.
STAND_IN_PACKAGE = "waypost_project"


class Importer:
    def __init__(self, root: Path, dependencies: Sequence[str]) -> None:
        self._root = root
        self._folders = [root, *((root / name).resolve() for name in dependencies if (root / name).is_dir())]
        with_src = (path for folder in self._folders for path in (folder, folder / "src") if path.is_dir())
        self._bases = list(dict.fromkeys(path for path in with_src if path == root or not _is_package(path)))

    def import_module(self, name: str) -> ModuleType:
        self._extend_search_path()
        return importlib.import_module(name)

    def import_file(self, file: Path) -> ModuleType:
        self._extend_search_path()
        base = self._base_of(file)
        _search_last(base)
        _search_last(file.parent)  # for `import sibling`
        module = _imported_from(file) or self._import_plainly(file, base) or self._import_in_stand_in(file)
        _SameFileFinder.install().remember(file, module)
        return module

    def _extend_search_path(self) -> None:
        sys.path[:0] = [str(base) for base in self._bases if str(base) not in sys.path]
        for folder in filter(_is_package, self._folders):
            _search_last(folder.parent)
            _search_last(folder)

    def _base_of(self, file: Path) -> Path:
        """The folder from which the file's dotted name is counted."""
        folder = file.parent
        while _is_package(folder) and folder not in (self._root, folder.parent):
            folder = folder.parent
        known = [base for base in self._bases if folder.is_relative_to(base)]
        base = max(known, key=lambda path: len(path.parts), default=folder)
        return base if _has_dotted_name(file.parent, base) else file.parent

    def _import_plainly(self, file: Path, base: Path) -> ModuleType | None:
        parts = _name_parts(file, base)
        if not parts or "." in file.stem or not _finds_in(base, parts[0]):
            return None
        try:
            module = importlib.import_module(".".join(parts))
        except ImportError as error:
            if "attempted relative import" in str(error):
                return None
            raise
        return module if _comes_from(module, file) else None

    def _import_in_stand_in(self, file: Path) -> ModuleType:
        """For a file whose plain name is taken (`email.py`), or that imports relatively from the top."""
        anchor = self._root if _has_dotted_name(file.parent, self._root) else file.parent
        suffix = "" if anchor == self._root else "_" + re.sub(r"\W", "_", os.path.relpath(anchor, self._root))
        package = STAND_IN_PACKAGE + suffix
        if package not in sys.modules:
            sys.modules[package] = ModuleType(package)
            sys.modules[package].__path__ = [str(anchor)]
        parent = importlib.import_module(".".join([package, *file.parent.relative_to(anchor).parts]))
        return _imported_from(file) or _execute(file, f"{parent.__name__}.{file.stem.replace('.', '_')}")


class _SameFileFinder(MetaPathFinder, Loader):
    """Hands out the module already made from a file, when code imports that file by another name."""

    def __init__(self) -> None:
        self._modules: dict[Path, ModuleType] = {}
        self._stems: set[str] = set()

    @classmethod
    def install(cls) -> "_SameFileFinder":
        for finder in sys.meta_path:
            if isinstance(finder, cls):
                return finder
        sys.meta_path.insert(sys.meta_path.index(PathFinder), new := cls())
        return new

    def remember(self, file: Path, module: ModuleType) -> None:
        self._modules[file] = module
        self._stems.add(file.stem)

    def find_spec(
        self, fullname: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if fullname.rpartition(".")[2] not in self._stems:
            return None
        found = PathFinder.find_spec(fullname, path)
        module = self._modules.get(Path(found.origin).resolve()) if found and found.origin else None
        return ModuleSpec(fullname, self, loader_state=module) if module else None

    def exec_module(self, module: ModuleType) -> None:
        assert module.__spec__ is not None
        sys.modules[module.__name__] = module.__spec__.loader_state


def _is_package(folder: Path) -> bool:
    return (folder / "__init__.py").is_file()


def _has_dotted_name(folder: Path, base: Path) -> bool:
    return folder.is_relative_to(base) and not any("." in part for part in folder.relative_to(base).parts)


def _name_parts(file: Path, base: Path) -> tuple[str, ...]:
    return (file.parent if file.stem == "__init__" else file.with_suffix("")).relative_to(base).parts


def _search_last(folder: Path) -> None:
    if str(folder) not in sys.path:
        sys.path.append(str(folder))


def _finds_in(base: Path, name: str) -> bool:
    """Whether `import name` leads into this folder, and not to a library of the same name."""
    spec = (
        getattr(sys.modules[name], "__spec__", None)
        if name in sys.modules
        else importlib.util.find_spec(name)
    )
    places = (spec.submodule_search_locations or [spec.origin]) if spec else []
    return any(place and Path(place).parent.resolve() == base for place in places)


def _comes_from(module: object, file: Path) -> bool:
    # Not getattr: lazy modules import things when asked for an attribute.
    origin = vars(module).get("__file__") if isinstance(module, ModuleType) else None
    return isinstance(origin, str) and origin.endswith(file.name) and Path(origin).resolve() == file


def _imported_from(file: Path) -> ModuleType | None:
    return next((module for module in list(sys.modules.values()) if _comes_from(module, file)), None)


def _execute(file: Path, name: str) -> ModuleType:
    spec = importlib.util.spec_from_file_location(name, file)
    assert spec is not None and spec.loader is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except BaseException:
        del sys.modules[name]
        raise
    return module
