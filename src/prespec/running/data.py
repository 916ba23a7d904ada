"""Builds the pools and streams that a plan names, and has DVC version them."""

import os
import subprocess
import sys
from pathlib import Path

from filelock import FileLock

from prespec.plan.schema import Plan
from prespec.plan.workspace import Workspace
from prespec.running.files import RUNS
from prespec.running.redaction import Redactor
from prespec.running.store import NO_TELEMETRY

POOLS = "data/pools"
STREAMS = "data/streams"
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


def build_pools(workspace: Workspace, plan: Plan) -> dict[str, str]:
    digests = {}
    for name, recipe in plan.pools.items():
        from prespec.lab.data.pool import build_pool

        manifest = build_pool(recipe, workspace.root / POOLS / name, workspace.root)
        digests[f"pools/{name}"] = manifest["digest"]
    return digests


def build_data(workspace: Workspace, plan: Plan) -> dict[str, str]:
    """Build what is missing, damaged or out of date. Returns digests by `Plan.data_keys`."""
    if not plan.pools:
        return {}
    from prespec.lab.data.stream import build_stream

    with FileLock(workspace.root / ".prespec/locks/data"):
        before = _manifests(workspace)
        digests = build_pools(workspace, plan)
        for name, arm in plan.arms.items():
            paths = data_paths(workspace, plan, name)
            if "stream" in paths and f"streams/{arm.stream}" not in digests:
                recipe = plan.streams[str(arm.stream)]
                manifest = build_stream(recipe, paths["pool"], paths["stream"], workspace.root)
                digests[f"streams/{arm.stream}"] = manifest["digest"]
        if _manifests(workspace) != before:
            _commit(workspace.root)
    return digests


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
