"""Finds the code that a record ran in git's history, and unpacks it beside today's."""

import atexit
import shutil
import site
import sys
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from pathlib import Path
from tempfile import mkdtemp

from prespec.errors import BadInput, PrespecError
from prespec.registry.formats import Code
from prespec.running.code.closure import Closure
from prespec.running.planned import Run
from prespec.running.provenance import git


def at_recorded_code(run: Run, code: Code, record: Path, say: Callable[[str], None]) -> Run:
    """`run`, importing from the commit that holds the recorded code, if the code has changed."""
    if _has(run, code):
        return run
    if found := find_commit(run, code, record):
        say(f"The code has changed, so this runs at commit {found.commit!s:.10}.")
        return found
    if code.commit and git(run.workspace.root, "rev-parse", "--is-shallow-repository") == "true":
        raise PrespecError(
            f"the code has changed since {run.label} ran at commit {code.commit:.10}, and this "
            "shallow clone does not hold the old code. Run `git fetch --unshallow`, and try again"
        )
    say("The code has changed and no commit here holds the recorded one. Using today's.")
    return run


def find_commit(run: Run, code: Code, record: Path) -> Run | None:
    """`run` at the recorded commit, or at the one that added the record with its dirty tree."""
    recorded = _at(run, code.commit) if code.commit else None
    if recorded and _has(recorded, code):
        return recorded
    added = git(
        run.workspace.root, "log", "-1", "--diff-filter=A", "--format=%H", "--", str(record)
    )
    if added and (with_record := _at(run, added)) and _has(with_record, code):
        return with_record
    # What still differs at a clean run's own commit is not in git, such as an ignored module.
    return recorded if recorded and not code.dirty and _closure(recorded) else None


def _has(run: Run, code: Code) -> bool:
    closure = _closure(run)
    return bool(closure and not closure.changed_since(code))


def _closure(run: Run) -> Closure | None:
    try:
        return run.closure()
    except BadInput:  # the entry's module is not in that tree
        return None


def _at(run: Run, commit: str) -> Run | None:
    root = run.workspace.root
    top = git(root, "rev-parse", "--show-toplevel")
    if not (top and commit.isalnum() and (tree := _unpack(top, commit))):
        return None
    # An editable install, such as src/, moves back in time with the workspace.
    folders = [root, *(Path(entry).resolve() for entry in sys.path if entry)]
    installed = [Path(sys.prefix), *map(Path, site.getsitepackages())]
    ours = [
        f for f in folders if f.is_relative_to(top) and not any(map(f.is_relative_to, installed))
    ]
    checkout = tuple(dict.fromkeys(tree / folder.relative_to(top) for folder in ours))
    return replace(run, checkout=checkout, commit=commit)


@cache
def _unpack(top: str, commit: str) -> Path | None:
    """A tree that lasts until the process ends, since many records name one commit."""
    tree = Path(mkdtemp(prefix="prespec-checkout-"))
    atexit.register(shutil.rmtree, tree, ignore_errors=True)
    git(Path(top), "clone", "--quiet", "--shared", "--no-checkout", top, str(tree))
    return None if git(tree, "checkout", "--quiet", "--detach", commit) is None else tree
