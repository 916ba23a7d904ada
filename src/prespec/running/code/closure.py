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
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.machinery import PathFinder
from importlib.util import find_spec, resolve_name
from pathlib import Path
from typing import Any

from prespec.errors import BadInput, unknown

MODULE = re.compile(r"[A-Za-z_][\w.]*")
SCRIPT_SUFFIXES = (".sh", ".R", ".jl", ".js", ".yaml", ".yml", ".toml")
IMPORT_PATH = re.compile(r"([A-Za-z_][\w.]*):[A-Za-z_][\w.]*")


@dataclass(frozen=True)
class Closure:
    files: dict[str, Path]  # by module name
    hashes: dict[str, str]  # SHA-256 of each file, by module name
    libraries: frozenset[str]  # top-level names of the installed libraries that they import

    @property
    def digest(self) -> str:
        lines = "".join(f"{sha256}  {name}\n" for name, sha256 in sorted(self.hashes.items()))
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
    file = _source(module, _places(module.partition(".")[0], roots))
    source = file.read_bytes() if file else b"import *"
    if not re.search(rb"\b%s\b|import \*|__getattr__" % function.encode(), source):
        defined = (name.decode() for name in re.findall(rb"^def (\w+)", source, re.MULTILINE))
        raise BadInput(f"entry {entry!r}: {unknown('function', function, defined)}")


def command_closure(command: Sequence[str], roots: Sequence[Path]) -> Closure:
    """The scripts and settings files that a command names, and what the Python ones import."""
    files: dict[str, Path] = {}
    libraries: set[str] = set()
    for flag, word in zip(["", *command], command, strict=False):
        path = roots[0] / word.rpartition("=")[2]
        if flag == "-m" and MODULE.fullmatch(word) and _places(word.partition(".")[0], roots):
            found = import_closure([word, f"{word}.__main__"], roots)
        elif path.suffix == ".py" and "{" not in word:
            if not path.is_file():
                raise BadInput(f"command: {word} is not a file. Paths start at the workspace root.")
            found = import_closure([path.stem], [path.parent, *roots])
        else:
            if (path.suffix in SCRIPT_SUFFIXES or not flag) and os.path.isfile(path):  # noqa: PTH113
                files[path.name] = path
            continue
        files |= found.files
        libraries |= found.libraries
    hashes = {name: hashlib.sha256(path.read_bytes()).hexdigest() for name, path in files.items()}
    return Closure(files, hashes, frozenset(libraries))


def import_closure(modules: Sequence[str], roots: Sequence[Path]) -> Closure:
    """Follow imports from `modules`, looking in `roots` before the environment.

    The first module's package is followed even when it is installed as a library.
    """
    ours = {"prespec", modules[0].partition(".")[0]}
    files, hashes, libraries = {}, {}, set()
    places: dict[str, list[Path]] = {}
    pending, seen = list(modules), set()
    while pending:
        name = pending.pop()
        top = name.partition(".")[0]
        if name in seen or top in sys.stdlib_module_names:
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
            files[name], hashes[name] = file, hashlib.sha256(source).hexdigest()
            package = name if file.name == "__init__.py" else name.rpartition(".")[0]
            pending += _imports(source, package)
    return Closure(dict(sorted(files.items())), dict(sorted(hashes.items())), frozenset(libraries))


def _named_modules(value: Any) -> Iterator[str]:
    if isinstance(value, str) and (match := IMPORT_PATH.fullmatch(value)):
        yield match[1]
    elif isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _named_modules(item)


def _places(top: str, roots: Sequence[Path]) -> list[Path]:
    """The file or the folders that hold a top-level module."""
    spec = PathFinder.find_spec(top, [str(root) for root in roots])
    if not (spec and spec.origin):  # a bare folder yields to a real package, as in Python
        installed = find_spec(top) if top != "__main__" else None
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
    except (SyntaxError, ImportError):
        pass  # the worker meets the same error, and records it with its line
    return tuple(names)


def _statements(body: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """Like `ast.walk`, but several times faster, since it skips expressions."""
    for node in body:
        yield node
        for block in ("body", "orelse", "finalbody", "handlers", "cases"):
            yield from _statements(getattr(node, block, ()))
