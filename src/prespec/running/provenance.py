"""What a record says of where it came from: commit, library versions and hardware."""

import platform
import re
import subprocess
from collections.abc import Iterable
from functools import cache
from importlib import metadata
from pathlib import Path

from prespec.running.process import cores

# What running writes, which therefore cannot make a run dirty.
WRITTEN_BY_RUNS = (":(exclude,glob)registry/*/*/**", ":(exclude)cards", ":(exclude)dvc.lock")
CPU_INFO = Path("/proc/cpuinfo")


def git(root: Path, *arguments: str) -> str | None:
    """What git prints, or None where it fails or is not installed."""
    return _output("git", "--no-optional-locks", "-C", str(root), *arguments)


def commit(root: Path) -> tuple[str | None, bool]:
    """The commit that is checked out, and whether the workspace differs from it."""
    head = git(root, "rev-parse", "--verify", "HEAD")
    return head, not head or bool(git(root, "status", "--porcelain", "--", ".", *WRITTEN_BY_RUNS))


def library_versions(top_level_names: Iterable[str]) -> dict[str, str]:
    versions = {"python": platform.python_version()}
    for name in sorted({"prespec", *top_level_names}):
        versions |= _versions(name)
    return versions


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
    except FileNotFoundError, subprocess.CalledProcessError:
        return None
