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

from prespec.errors import BadInput
from prespec.registry.formats import Code
from prespec.running.planned import Run
from prespec.running.provenance import git


def at_recorded_code(run: Run, code: Code, record: Path, say: Callable[[str], None]) -> Run:
    """`run`, importing from the commit whose code has the recorded digest, if one has.

    A run made from a dirty tree is often committed with its code, so that commit is tried too.
    """
    if _digest(run) == code.digest:
        return run
    root = run.workspace.root
    with_record = git(root, "log", "-1", "--diff-filter=A", "--format=%H", "--", str(record))
    unpacked = [_at(run, commit) for commit in dict.fromkeys([code.commit, with_record]) if commit]
    digests = [(each, digest) for each in unpacked if each and (digest := _digest(each))]
    exact = next((each for each, digest in digests if digest == code.digest), None)
    if chosen := exact or (digests[0][0] if digests and not code.dirty else None):
        say(f"The code has changed, so this runs at commit {chosen.commit!s:.10}.")
    else:
        say("The code has changed and no commit here holds the recorded one. Using today's.")
    return chosen or run


def _digest(run: Run) -> str | None:
    try:
        return run.closure().digest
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
