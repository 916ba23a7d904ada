"""Builds the pools and streams that a plan names, and has DVC version them."""

import os
import subprocess
import sys
from pathlib import Path

from filelock import FileLock

from prespec.layout import MUTEXES, POOLS, RUNS, STREAMS
from prespec.masking import Redactor
from prespec.plan.schema import Plan
from prespec.plan.workspace import Workspace
from prespec.tracking.database import NO_TELEMETRY

OUTPUTS = {
    POOLS: "Corpora as tokens, built from the recipes in params.yaml.",
    STREAMS: "Orders over the pools, built from the recipes in the study files.",
    RUNS: "The files of each run, in a folder named by their hashes.",
}


def make_outputs(root: Path) -> None:
    """DVC fails on an output that is missing, and warns of one that is empty."""
    for folder, about in OUTPUTS.items():
        if not (root / folder / "README.txt").exists():
            (root / folder).mkdir(parents=True, exist_ok=True)
            (root / folder / "README.txt").write_text(f"{about}\n", encoding="utf-8")


def data_paths(workspace: Workspace, plan: Plan, arm: str) -> dict[str, Path]:
    """An arm's `pool` and `stream`, where it has them."""
    keys = [key.split("/") for key in plan.data_keys(arm)]
    folders = {"pools": workspace.root / POOLS, "streams": _streams(workspace, plan)}
    return {kind.removesuffix("s"): folders[kind] / name for kind, name in keys}


def build_data(workspace: Workspace, plan: Plan, streams: bool = True) -> dict[str, str]:
    """Build what is missing, damaged or out of date. Returns digests by `Plan.data_keys`."""
    if not plan.pools:
        return {}
    from prespec.lab.data.pool import build_pool
    from prespec.lab.data.stream import build_stream

    root, manifests = workspace.root, {}
    with FileLock(root / MUTEXES / "data"):
        before = _manifests(workspace)
        for name, recipe in plan.pools.items():
            manifests[f"pools/{name}"] = build_pool(recipe, root / POOLS / name, root)
        for name, arm in plan.arms.items() if streams else ():
            paths, key = data_paths(workspace, plan, name), f"streams/{arm.stream}"
            if "stream" in paths and key not in manifests:
                recipe = plan.streams[str(arm.stream)]
                manifests[key] = build_stream(recipe, paths["pool"], paths["stream"], root)
        built = [path for path, time in _manifests(workspace).items() if before.get(path) != time]
        for path in built:
            cause = " again: it was damaged or out of date" * (path in before)
            print(f"Built {path.parent.relative_to(root)}{cause}.", file=sys.stderr)
        if built:
            _commit(root)
    return {key: manifest["digest"] for key, manifest in manifests.items()}


def _streams(workspace: Workspace, plan: Plan) -> Path:
    return workspace.root / STREAMS / plan.study / plan.scale


def _manifests(workspace: Workspace) -> dict[Path, int]:
    patterns = (f"{POOLS}/*/manifest.json", f"{STREAMS}/*/*/*/manifest.json")
    return {path: path.stat().st_mtime_ns for p in patterns for path in workspace.root.glob(p)}


def _commit(root: Path) -> None:
    """Do what `dvc repro` does after these two stages, unless it is `dvc repro` that runs us."""
    if "DVC_STAGE" in os.environ or not (root / "dvc.yaml").exists():
        return
    make_outputs(root)
    command = ["dvc", "--wait-for-lock", "commit", "--force", "--no-relink", "pools", "streams"]
    done = subprocess.run(
        [sys.executable, "-m", *command],
        cwd=root,
        env=os.environ | NO_TELEMETRY,
        capture_output=True,
        text=True,
    )
    if done.returncode:
        cause = Redactor(root).text(done.stderr.strip())
        print(f"DVC has not versioned the new data yet; `dvc repro` will. {cause}", file=sys.stderr)
