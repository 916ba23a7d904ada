"""Locks and records that have gone from the registry, though later files or git know of them."""

import subprocess
from pathlib import Path

from prespec.registry import store
from prespec.registry.history import History


def lost(history: History) -> list[str]:
    """The paths that a record follows or an amendment admits, and that are not here."""
    followed = {f"runs/{name}.json" for record in history.records for name in record.follows}
    admitted = {path for lock in history.locks for path in lock.lost}
    return sorted((followed | admitted) - history.paths)


def unadmitted(history: History) -> list[str]:
    """The losses that git or a later record shows, and that no amendment admits."""
    committed = {path for _, path in _committed(history.folder.parent, history.folder.name)}
    found = {*lost(history), *(committed - history.paths)}
    return sorted(found - {path for lock in history.locks for path in lock.lost})


def committed_scales(study: Path) -> list[str]:
    """The scales of registry/STUDY/ that have ever had a lock or a record in a commit."""
    return sorted({scale for scale, _ in _committed(study, ".")})


def advice(history: History, paths: list[str]) -> str:
    study, scale = history.folder.parts[-2:]
    first = store.shown(history.folder, paths[0])
    more = f", as have {len(paths) - 1:,} more files" if paths[1:] else ""
    return (
        f"{first} has gone from the registry{more}. Restore what is lost: `git log -- {first}` "
        "finds its commits. Or admit the loss, which counts against the worst-case "
        f"score: `prespec amend {study} --scale {scale} --reason TEXT`"
    )


def _committed(study: Path, within: str) -> set[tuple[str, str]]:
    """The scale and path of each lock and record that the checked-out history ever added."""
    options = ["--full-history", "--no-renames", "--diff-filter=A", "--relative", "--name-only"]
    command = ["git", "--no-optional-locks", "log", *options, "--format=", "--", within]
    try:
        printed = subprocess.run(command, cwd=study, capture_output=True, text=True).stdout
    except FileNotFoundError:  # git is not installed
        return set()
    parts = (line.split("/") for line in printed.splitlines() if line.endswith(".json"))
    return {(p[0], f"{p[1]}/{p[2]}") for p in parts if len(p) == 3 and p[1] in ("locks", "runs")}
