"""What a record says of where it came from: commit, library versions and hardware."""

import os
import platform
import re
import subprocess
import time
from collections.abc import Iterable
from functools import cache, lru_cache
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING

from prespec.registry.formats import Code
from prespec.running.code.closure import Closure

if TYPE_CHECKING:
    from prespec.running.planned import Run

# What running writes, which therefore cannot make a run dirty.
WRITTEN_BY_RUNS = (":(exclude,glob)registry/*/*/**", ":(exclude)cards", ":(exclude)dvc.lock")
ASK_GIT_SECONDS = 30
CPU_INFO = Path("/proc/cpuinfo")


def git(root: Path, *arguments: str) -> str | None:
    """What git prints, or None where it fails or is not installed."""
    return _output("git", "--no-optional-locks", "-C", str(root), *arguments)


def commit(root: Path) -> tuple[str | None, bool]:
    """The commit that is checked out, and whether the workspace differs from it."""
    head = git(root, "rev-parse", "--verify", "HEAD")
    return head, not head or bool(git(root, "status", "--porcelain", "--", ".", *WRITTEN_BY_RUNS))


def code(run: "Run", closure: Closure) -> Code:
    """Git is asked again only when the code or git's own state has changed, or time has passed."""
    root = run.workspace.root
    state = (closure.digest, _git_times(root), time.monotonic() // ASK_GIT_SECONDS)
    head, dirty = (run.commit, False) if run.commit else _commit_in(root, state)
    return Code(digest=closure.digest, files=closure.code, commit=head, dirty=dirty)


def library_versions(top_level_names: Iterable[str]) -> dict[str, str]:
    versions = {"python": platform.python_version()}
    for name in sorted({"prespec", *top_level_names}):
        versions |= _versions(name)
    return versions


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def hardware(device: str) -> dict[str, str | int]:
    info = CPU_INFO.read_text(encoding="utf-8") if CPU_INFO.exists() else ""
    model = re.search(r"^model name\s*: (.+)$", info, re.MULTILINE)
    found: dict[str, str | int] = {
        "system": f"{platform.system()} {platform.machine()}",
        "cpu": model[1] if model else platform.processor(),
        "cores": cores(),
        "device": device,
    }
    if device.startswith("cuda"):
        names = _output("nvidia-smi", "--query-gpu=name", "--format=csv,noheader") or ""
        found["gpu"] = ", ".join(sorted(set(names.splitlines())))
    return found


@lru_cache
def _commit_in(root: Path, state: object) -> tuple[str | None, bool]:
    return commit(root)


def _git_times(root: Path) -> tuple[int, ...]:
    folder = _git_folder(root)
    files = [Path(folder, name) for name in ("HEAD", "index", "logs/HEAD")] if folder else []
    return tuple(file.stat().st_mtime_ns for file in files if file.exists())


@cache
def _git_folder(root: Path) -> str | None:
    return git(root, "rev-parse", "--absolute-git-dir")


@cache
def _versions(top_level_name: str) -> dict[str, str]:
    try:
        return {top_level_name: metadata.version(top_level_name)}
    except metadata.PackageNotFoundError:  # such as sklearn, from scikit-learn
        return {name: metadata.version(name) for name in _distributions().get(top_level_name, [])}


_distributions = cache(metadata.packages_distributions)


def _output(*command: str) -> str | None:
    try:
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()
    except (FileNotFoundError, subprocess.CalledProcessError):
        return None
