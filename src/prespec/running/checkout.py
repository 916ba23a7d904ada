"""Finds the code that a record ran in git's history, and unpacks it beside today's."""

import site
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from prespec.errors import BadInput
from prespec.registry.formats import Code
from prespec.running.planned import Run
from prespec.running.provenance import git


@contextmanager
def at_recorded_code(
    run: Run, code: Code, record: Path, say: Callable[[str], None]
) -> Iterator[Run]:
    """`run`, importing from the commit whose code has the recorded digest, if one has.

    A run made from a dirty tree is often committed with its code, so that commit is tried too.
    """
    if _digest(run) == code.digest:
        yield run
        return
    root = run.workspace.root
    with_record = git(root, "log", "-1", "--diff-filter=A", "--format=%H", "--", str(record))
    with TemporaryDirectory(prefix="prespec-checkout-") as scratch:
        unpacked = [
            _unpack(run, c, Path(scratch)) for c in dict.fromkeys([code.commit, with_record]) if c
        ]
        candidates = [each for each in unpacked if each and _digest(each)]
        exact = next((each for each in candidates if _digest(each) == code.digest), None)
        if chosen := exact or (candidates[0] if candidates and not code.dirty else None):
            say(f"The code has changed, so this runs at commit {chosen.commit!s:.10}.")
        else:
            say("The code has changed and no commit here holds the recorded one. Using today's.")
        yield chosen or run


def _digest(run: Run) -> str | None:
    try:
        return run.closure().digest
    except BadInput:  # the entry's module is not in that tree
        return None


def _unpack(run: Run, commit: str, scratch: Path) -> Run | None:
    root, tree = run.workspace.root, scratch / str(len(list(scratch.iterdir())))
    top = git(root, "rev-parse", "--show-toplevel")
    if not (top and commit.isalnum()):
        return None
    git(root, "clone", "--quiet", "--shared", "--no-checkout", top, str(tree))
    if git(tree, "checkout", "--quiet", "--detach", commit) is None:
        return None
    # An editable install, such as src/, moves back in time with the workspace.
    folders = [root, *(Path(entry).resolve() for entry in sys.path if entry)]
    installed = [Path(sys.prefix), *map(Path, site.getsitepackages())]
    ours = [
        f for f in folders if f.is_relative_to(top) and not any(map(f.is_relative_to, installed))
    ]
    checkout = tuple(dict.fromkeys(tree / folder.relative_to(top) for folder in ours))
    return replace(run, checkout=checkout, commit=commit)
