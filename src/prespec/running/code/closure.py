"""The source files that a run can import, found by reading them and never by running them.

The walk follows the user's own modules and prespec's. It stops at installed libraries, which a
record names by version.
"""

import ast
import hashlib
import os
import re
import site
import sys
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.machinery import PathFinder
from importlib.util import find_spec, resolve_name
from pathlib import Path
from typing import Any

from prespec.errors import BadInput, unknown
from prespec.registry.formats import Code
from prespec.registry.inputs import LAB, as_listed, is_core
from prespec.running.watching.scope import digest, file_digest

MODULE = re.compile(r"[A-Za-z_][\w.]*")
SCRIPT_SUFFIXES = (".sh", ".R", ".jl", ".js", ".yaml", ".yml", ".toml")
IMPORT_PATH = re.compile(r"([A-Za-z_][\w.]*):[A-Za-z_][\w.]*")
PLACEHOLDER = re.compile(r"(?<!\{)\{([\w.]+)\}")
TICK_NS = 10**9  # of the coarsest file system's clock

_walks: dict[tuple[Any, ...], tuple[Closure, list[int]]] = {}  # each with its `_stamps`


@dataclass(frozen=True)
class Closure:
    """A module goes by its name. Beside a script it gains the script's folder: `tools/train`."""

    files: dict[str, Path]
    hashes: dict[str, str]  # of each file
    libraries: frozenset[str]  # top-level names of the installed libraries that they import
    roots: tuple[Path, ...]

    @cached_property
    def code(self) -> dict[str, str]:
        """The hashes that count as code. prespec is a library, but for a lab in the workspace."""
        return {
            name: digest
            for name, digest in self.hashes.items()
            if not name.startswith(LAB) or self._is_in_workspace(self.files[name])
            if not is_core(name)
        }

    @cached_property
    def digest(self) -> str:
        return code_digest(self.code)

    def changed_since(self, code: Code) -> list[str]:
        """The files that a record lists with another digest."""
        now = as_listed(self.code, code.files)
        return [name for name, digest in now.items() if code.files[name] != digest]

    def _is_in_workspace(self, file: Path) -> bool:
        return any(map(file.is_relative_to, self.roots)) and not _is_installed(file)


def code_digest(hashes: Mapping[str, str]) -> str:
    lines = "".join(f"{sha256}  {name}\n" for name, sha256 in sorted(hashes.items()))
    return hashlib.sha256(lines.encode()).hexdigest()


def entry_closure(entry: str, config: Mapping[str, Any], roots: Sequence[Path]) -> Closure:
    """What `entry` imports, with the modules that config values name as `module:attribute`."""
    check_entry(entry, roots)
    module = entry.partition(":")[0]
    closure = import_closure([module, *_named_modules(config)], roots)
    if module not in closure.files:
        raise BadInput(
            f"entry {entry!r}: found no module {module!r}. "
            f"Put {module.replace('.', '/')}.py in the workspace root, or install its package."
        )
    return closure


def check_entry(entry: str, roots: Sequence[Path]) -> None:
    """Refuse a function that its module plainly lacks, without importing the module."""
    module, _, function = entry.partition(":")
    file = module_file(module, roots)
    source = file.read_bytes() if file else b"import *"
    if not re.search(rb"\b%s\b|import \*|__getattr__" % function.encode(), source):
        defined = (name.decode() for name in re.findall(rb"^def (\w+)", source, re.MULTILINE))
        raise BadInput(f"entry {entry!r}: {unknown('function', function, defined)}")


def command_closure(
    command: Sequence[str], roots: Sequence[Path], values: Mapping[str, Any] | None = None
) -> Closure:
    """The scripts and settings files that a command names, and what the Python ones import.

    `values` fill its placeholders, as in `configs/{arm}.yaml`.
    """
    found, words = [], filled(command, values or {})
    for flag, word, planned in zip(["", *words], words, command, strict=False):
        path = roots[0] / word.rpartition("=")[2]
        if flag == "-m" and MODULE.fullmatch(word) and _places(word.partition(".")[0], roots):
            found.append(import_closure([word, f"{word}.__main__"], roots))
        elif not os.path.isfile(path):  # noqa: PTH113
            if path.suffix == ".py" and "{" not in planned:
                raise BadInput(f"command: {word} is not a file. Paths start at the workspace root.")
        elif path.suffix == ".py":
            found.append(script_closure(path, roots))
        elif path.suffix in SCRIPT_SUFFIXES or not flag:
            name = _folder_name(path.parent, roots) + path.name
            found.append(Closure({name: path}, {name: file_digest(path)}, frozenset(), ()))
    return Closure(
        {name: file for each in found for name, file in each.files.items()},
        {name: digest for each in found for name, digest in each.hashes.items()},
        frozenset(library for each in found for library in each.libraries),
        tuple(roots),
    )


def filled(command: Sequence[str], values: Mapping[str, Any]) -> list[str]:
    """The command's words, with those placeholders replaced that have a value here."""
    return [PLACEHOLDER.sub(lambda m: str(values.get(m[1], m[0])), word) for word in command]


def script_closure(script: Path, roots: Sequence[Path]) -> Closure:
    """A script is run by its path, so its name need not be one that Python could import."""
    source = script.read_bytes()
    found = import_closure(["__main__", *_imports(source, "")], [script.parent, *roots])
    prefix = _folder_name(script.parent, roots)
    files, hashes = {prefix + script.stem: script}, {prefix + script.stem: digest([source])}
    for name, file in found.files.items():
        is_beside = file.is_relative_to(script.parent / name.partition(".")[0])
        key = prefix + name if is_beside or file.parent == script.parent else name
        files[key], hashes[key] = file, found.hashes[name]
    return Closure(files, hashes, found.libraries, tuple(roots))


def module_file(module: str, roots: Sequence[Path]) -> Path | None:
    return _source(module, _places(module.partition(".")[0], roots))


def import_closure(modules: Sequence[str], roots: Sequence[Path]) -> Closure:
    """Follow imports from `modules`, looking in `roots` before the environment.

    The first module's package is followed even when it is installed as a library.
    """
    key = (tuple(modules), tuple(roots))
    if key not in _walks or _walks[key][1] != _stamps(_walks[key][0]):
        closure = _walk(*key)
        _walks[key] = closure, _stamps(closure) or [-1]
    return _walks[key][0]


def _stamps(closure: Closure) -> list[int] | None:
    """When its files and their folders last changed. None if one is gone or has only just."""
    files = closure.files.values()
    try:
        folders = {*closure.roots, *(file.parent for file in files)}
        listed = [hash(frozenset(os.listdir(folder))) for folder in folders]  # noqa: PTH208
        times = [file.stat().st_ctime_ns for file in files]
    except OSError:
        return None
    return times + listed if max(times, default=0) < time.time_ns() - TICK_NS else None


def _walk(modules: tuple[str, ...], roots: tuple[Path, ...]) -> Closure:
    ours = {"prespec", modules[0].partition(".")[0]}
    files, hashes, libraries = {}, {}, set()
    places: dict[str, list[Path]] = {}
    pending, seen = list(modules), set()
    while pending:
        name = pending.pop()
        top = name.partition(".")[0]
        if name in seen:
            continue
        seen.add(name)
        if top not in places:
            places[top] = _places(top, roots)
        if top not in ours and any(map(_is_installed, places[top])):
            libraries.add(top)
            continue
        pending.append(name.rpartition(".")[0] or top)
        if file := _source(name, places[top]):
            source = file.read_bytes()
            files[name], hashes[name] = file, digest([source])
            package = name if file.name == "__init__.py" else name.rpartition(".")[0]
            pending += _imports(source, package)
    files, hashes = dict(sorted(files.items())), dict(sorted(hashes.items()))
    return Closure(files, hashes, frozenset(libraries), roots)


def _folder_name(folder: Path, roots: Sequence[Path]) -> str:
    """`tools/` for a folder in the workspace, and only the last part of one elsewhere."""
    name = os.path.relpath(folder, roots[0])
    return "" if name == "." else f"{folder.name if name.startswith('..') else name}/"


def _named_modules(value: Any) -> Iterator[str]:
    if isinstance(value, str) and (match := IMPORT_PATH.fullmatch(value)):
        yield match[1]
    elif isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _named_modules(item)


def _places(top: str, roots: Sequence[Path]) -> list[Path]:
    """The file or the folders that hold a top-level module."""
    spec = PathFinder.find_spec(top, [str(root) for root in roots])
    if top == "__main__" or (top in sys.stdlib_module_names and not (spec and spec.origin)):
        return []
    if not (spec and spec.origin):  # a bare folder yields to a real package, as in Python
        installed = find_spec(top)
        spec = installed if installed and (installed.origin or not spec) else spec
    if spec is None:
        return []
    return [Path(place) for place in spec.submodule_search_locations or [str(spec.origin)]]


@cache
def _is_installed(place: Path) -> bool:
    folders = [*site.getsitepackages(), site.getusersitepackages()]
    return "site-packages" in place.parts or any(map(place.is_relative_to, folders))


def _source(name: str, places: list[Path]) -> Path | None:
    for place in places:
        path = place.joinpath(*name.split(".")[1:])
        for file in (path / "__init__.py", path.with_suffix(".py")):
            if file.is_file():
                return file
    return None


@cache
def _imports(source: bytes, package: str) -> tuple[str, ...]:
    """Every name that might be a module: `from a import b` gives both `a` and `a.b`."""
    names = []
    try:
        for node in _statements(ast.parse(source).body):
            if isinstance(node, ast.Import):
                names += [alias.name for alias in node.names]
            elif isinstance(node, ast.ImportFrom):
                base = resolve_name("." * node.level + (node.module or ""), package)
                names += [base, *(f"{base}.{alias.name}" for alias in node.names)]
    except SyntaxError, ImportError:
        pass  # the worker meets the same error, and records it with its line
    return tuple(names)


def _statements(body: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """Like `ast.walk`, but several times faster, since it skips expressions."""
    for node in body:
        yield node
        for block in ("body", "orelse", "finalbody", "handlers", "cases"):
            yield from _statements(getattr(node, block, ()))
