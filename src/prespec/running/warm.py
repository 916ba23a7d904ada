"""A process that imports heavy libraries once, and forks a worker for each run.

A forked worker must give what a fresh one gives. So the user's code is imported only after the
fork, random generators are seeded anew, and wherever a difference is possible nothing is forked.
"""

import ast
import atexit
import ctypes
import gc
import os
import pickle
import random
import sys
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from importlib import import_module
from importlib.machinery import PathFinder
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import NoReturn

from prespec.running.process import can_fork, serve_forks

HEAVY = frozenset({"numpy", "scipy", "sklearn", "pandas", "torch"})  # imported before the fork
# Imported after it. None of them prepares the ground for the heavy ones, as some libraries do.
NEUTRAL = frozenset(
    {"einops", "filelock", "matplotlib", "numba", "psutil", "pydantic", "rich", "safetensors"}
    | {"tokenizers", "tqdm", "typing_extensions", "xxhash", "yaml"}
)
# Code that uses one of these may mean to act before a library is imported.
PREPARING = frozenset(
    {"putenv", "unsetenv", "environ", "environb", "sched_setaffinity", "setdlopenflags"}
    | {"import_module", "__import__", "reload", "run_path", "run_module", "exec_module"}
    | {"exec", "addsitedir", "meta_path", "sys.path", "sys.modules"}
)
LAZY = {"torch.optim": "torch._dynamo"}  # the first optimiser imports it, which takes a second


def preloads(sources: Iterable[Path], libraries: Iterable[str]) -> tuple[str, ...]:
    """The modules that may be imported ahead of this code. None at all if it could tell."""
    if not HEAVY.intersection(libraries) or not HEAVY.union(NEUTRAL).issuperset(libraries):
        return ()
    try:
        trees = [ast.parse(path.read_bytes()) for path in sources if path.suffix == ".py"]
    except OSError, SyntaxError, ValueError:
        return ()
    names = dict.fromkeys(name for tree in trees for name in _names(tree))
    if any(name in PREPARING or name.rpartition(".")[2] in PREPARING for name in names):
        return ()
    imported = [name for tree in trees for name in _imports(tree)]
    modules = [name for name in imported if name.partition(".")[0] in HEAVY]
    used = (*names, *modules)
    modules += [lazy for user, lazy in LAZY.items() if any(n.startswith(user) for n in used)]
    return tuple(dict.fromkeys(modules))


def _imports(tree: ast.AST) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield from (node.module, *(f"{node.module}.{alias.name}" for alias in node.names))


def _names(tree: ast.AST) -> Iterator[str]:
    """Every name and attribute that it uses, but for `environ` where it only reads a variable."""
    yield from _imports(tree)
    reads = set()
    for node in ast.walk(tree):  # a node comes before its children
        is_item = isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Load)
        if is_item or (isinstance(node, ast.Attribute) and node.attr == "get"):
            reads.add(node.value)  # type: ignore[attr-defined]
        if isinstance(node, ast.Name):
            yield node.id
        elif isinstance(node, ast.Attribute) and not (node.attr == "environ" and node in reads):
            yield f"{getattr(node.value, 'id', '')}.{node.attr}"


def serve(modules: Sequence[str], work: Callable[[Path], int]) -> NoReturn:
    """Import `modules`, and call `work` in a fork for each folder that the supervisor names."""
    gc.disable()  # imports leave little garbage, and looking for it slows them by a fifth
    if all(map(_import_quietly, modules)) and not _is_shadowed() and can_fork():
        _spare_exits()
        gc.freeze()  # or a child's collections would copy every page
        loaded = set(sys.modules)
        if folder := serve_forks():
            gc.enable()
            sys.argv[1:] = [folder]
            _reseed()
            _exit(work(Path(folder)), loaded)
    os._exit(0)


def _import_quietly(name: str) -> bool:
    """False if the import draws random numbers, which a run would draw after its own seeding."""
    before = _random_states()
    try:
        import_module(name)
    except ModuleNotFoundError as error:  # `from torch import tensor` names no module
        return "." in name and error.name == name
    return before.items() <= _random_states().items()


def _random_states() -> dict[str, bytes]:
    states: dict[str, object] = {"python": random.getstate()}
    if numpy := sys.modules.get("numpy.random"):
        states["numpy"] = numpy.get_state()
    if torch := sys.modules.get("torch"):
        states["torch"] = torch.get_rng_state().tolist()
    return {name: pickle.dumps(state) for name, state in states.items()}


def _is_shadowed() -> bool:
    """Whether a library has imported a module of the workspace, such as a `profile.py`."""
    roots = os.environ["PYTHONPATH"].split(os.pathsep)
    names = {name.partition(".")[0] for name in sys.modules}
    names -= {"prespec", "__main__", "sitecustomize"}  # a fresh worker starts with these too
    return any((spec := PathFinder.find_spec(name, roots)) and spec.origin for name in names)


def _spare_exits() -> None:
    """What torch does at exit takes longer than a short run. Do once what can be done once."""
    if "torch._dynamo" in sys.modules and find_spec("tabulate"):
        import_module("tabulate")  # for its table of compile times
    for each in gc.get_objects():
        if type(each) is weakref.finalize:
            each.atexit = False  # it belongs to this process, not to any one child


def _reseed() -> None:
    """From the system's entropy, as at import. Python's own generator does this at every fork."""
    if numpy := sys.modules.get("numpy.random"):
        numpy.seed()
    if torch := sys.modules.get("torch"):
        torch.default_generator.seed()


def _exit(status: int, loaded: set[str]) -> NoReturn:
    """End as the interpreter does, but leave `loaded` alone: it takes longer than a short run."""
    try:
        threading._shutdown()  # type: ignore[attr-defined]
        atexit._run_exitfuncs()
        threading.excepthook = lambda _: None  # the interpreter would have halted daemon threads
        for name in reversed([name for name in sys.modules if name not in loaded]):
            if isinstance(module := sys.modules[name], ModuleType):
                vars(module).clear()  # which closes the files that the entry left open
        sys.stdout.flush()
        sys.stderr.flush()
        ctypes.CDLL(None).fflush(None)
    finally:
        os._exit(status)
