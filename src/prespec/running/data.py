"""Builds the pools and streams that a plan names, and has DVC version them."""

import os
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from prespec import kit
from prespec.errors import BadInput, PrespecError
from prespec.layout import MUTEXES, POOLS, RUNS, STREAMS
from prespec.masking import Redactor
from prespec.plan.schema import Plan
from prespec.plan.workspace import Workspace
from prespec.registry import store
from prespec.registry.formats import Lock
from prespec.registry.history import History
from prespec.telemetry import NO_TELEMETRY
from prespec.wording import listed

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
    paths = {}
    for key in plan.data_keys(arm):
        kind, name = key.split("/")
        if kind == "streams":
            paths["stream"] = _streams(workspace, plan) / name
            continue
        paths["pool"] = workspace.root / POOLS / name
        if any(paths["pool"].parent.glob(f"{name}@*")):
            aside = _aside(paths["pool"], _frozen(_lock(workspace, plan), plan).get(key, ""))
            paths["pool"] = aside if aside.exists() else paths["pool"]
    return paths


def build_data(
    workspace: Workspace, plan: Plan, streams: bool = True, adopt: bool = False
) -> dict[str, str]:
    """Build what is missing or damaged. Returns digests by `Plan.data_keys`.

    A frozen plan keeps the data that its lock holds. To `adopt` is to take today's instead.
    """
    if not plan.pools:
        return {}
    root, digests, pools = workspace.root, {}, {}
    with FileLock(root / MUTEXES / "data"):
        before = _manifests(workspace)
        lock = None if adopt else _lock(workspace, plan)
        frozen = _frozen(lock, plan)
        for name in plan.pools:
            key = f"pools/{name}"
            if lock and key in frozen:
                pools[name], digests[key] = _frozen_pool(workspace, lock, name), frozen[key]
            else:
                pools[name], digests[key] = root / POOLS / name, _pool(workspace, plan, name)
        for name, arm in plan.arms.items() if streams else ():
            key = f"streams/{arm.stream}"
            if key in plan.data_keys(name) and key not in digests:
                pool = pools[str(arm.pool)]
                digests[key] = _stream(workspace, plan, str(arm.stream), pool, frozen.get(key))
        after = _manifests(workspace)
        built = [path for path, time in after.items() if time not in before.values()]
        for path in built:
            cause = " again: it was damaged or out of date" if path in before else ""
            print(f"Built {path.parent.relative_to(root)}{cause}.", file=sys.stderr)
        if after != before:
            _commit(root)
    return digests


def data_changes(workspace: Workspace, plan: Plan) -> list[str]:
    """A sentence for each frozen pool whose corpus or tokenizer file is no longer what it was."""
    lock, lines = _lock(workspace, plan), []
    for name, recipe in lock.plan.pools.items() if lock else ():
        with suppress(PrespecError):  # not built here, or no lab: `run` says so
            place = lock and _built_pool(workspace, name, lock.data.get(f"pools/{name}", ""))
            changed = kit.pool_changes(recipe, place, workspace.root) if place else []
            if parts := listed(part for part in changed if part != "recipe"):
                lines.append(
                    f"The {parts} of pool {name} changed after the freeze, and {plan.study} keeps "
                    f"the pool that it froze. To move to the new data: {_adopt(plan)}"
                )
    return lines


def _pool(workspace: Workspace, plan: Plan, name: str) -> str:
    """Build from today's corpus. A pool that some lock holds makes way, and is kept beside it."""
    root, recipe, place = workspace.root, plan.pools[name], workspace.root / POOLS / name
    old = kit.stored_data(place, "pool")
    if old and kit.pool_changes(recipe, place, root) and _is_locked(workspace, old["digest"]):
        aside = _aside(place, old["digest"])
        if not kit.stored_data(aside, "pool"):
            shutil.copytree(place, aside, copy_function=_link, dirs_exist_ok=True)
    digest = kit.build_pool(recipe, place, root)["digest"]
    shutil.rmtree(_aside(place, digest), ignore_errors=True)
    return digest


def _frozen_pool(workspace: Workspace, lock: Lock, name: str) -> Path:
    """Where the pool that a lock holds is, built again if need be."""
    plan, digest = lock.plan, lock.data[f"pools/{name}"]
    if place := _built_pool(workspace, name, digest):
        return place
    place, found = workspace.root / POOLS / name, _pool(workspace, plan, name)
    if found == digest:
        return place
    cause = "its corpus or its tokenizer is not what it was then, if only in its line ends"
    if lock.format == 1:  # from when all text was cleaned as prose
        aside = _aside(place, digest)
        recipe = plan.pools[name] | {"clean": "prose"}
        if kit.build_pool(recipe, aside, workspace.root)["digest"] == digest:
            return aside
        shutil.rmtree(aside)
        cause += (
            "; or the prespec that froze it read these files otherwise (it trained on test files, "
            "and knew neither separators nor unquoted TSV)"
        )
    raise _lost(plan, f"pool {name}", digest, found, cause)


def _stream(workspace: Workspace, plan: Plan, name: str, pool: Path, frozen: str | None) -> str:
    place = _streams(workspace, plan) / name
    if frozen and (kit.stored_data(place, "stream") or {}).get("digest") == frozen:
        return frozen
    found = kit.build_stream(plan.streams[name], pool, place, workspace.root)["digest"]
    if frozen and found != frozen:
        raise _lost(plan, f"stream {name}", frozen, found, "the code of its order has changed")
    return found


def _lost(plan: Plan, what: str, frozen: str, found: str, cause: str) -> BadInput:
    return BadInput(
        f"{plan.study} was frozen with {what} as {frozen:.12}, which is not here. Built again it "
        f"is {found:.12}, since {cause}.\nGet it back with `dvc pull` or by restoring "
        "those files, or move to the new data, which supersedes the runs that read the old: "
        + _adopt(plan)
    )


def _adopt(plan: Plan) -> str:
    return f"`prespec amend {plan.study} --scale {plan.scale} --new-data --reason TEXT`"


def _built_pool(workspace: Workspace, name: str, digest: str) -> Path | None:
    usual = workspace.root / POOLS / name
    for place in (_aside(usual, digest), usual):
        if place.exists() and (kit.stored_data(place, "pool") or {}).get("digest") == digest:
            return place
    return None


def _aside(pool: Path, digest: str) -> Path:
    return pool.with_name(f"{pool.name}@{digest:.12}")


def _link(source: str, target: str) -> None:
    Path(target).unlink(missing_ok=True)
    try:
        os.link(source, target)
    except OSError:  # not every file system has links
        shutil.copy2(source, target)


def _frozen(lock: Lock | None, plan: Plan) -> dict[str, str]:
    """The lock's digests of the data whose recipes the plan leaves as they were."""
    if lock is None:
        return {}
    was, same = lock.plan, set()
    for name, arm in plan.arms.items():
        pool, stream = arm.pool or "", arm.stream or ""
        if plan.pools.get(pool) == was.pools.get(pool):
            same.add(f"pools/{pool}")
            orders_it = any((a.pool, a.stream) == (arm.pool, arm.stream) for a in was.arms.values())
            if orders_it and plan.streams.get(stream) == was.streams.get(stream):
                same.update(plan.data_keys(name))
    return {key: digest for key, digest in lock.data.items() if key in same}


def _lock(workspace: Workspace, plan: Plan) -> Lock | None:
    folder = workspace.registry / plan.study / plan.scale
    locks = [store.read_sealed(Lock, folder, path) for path in store.listing(folder, "locks")]
    return History(folder, locks, []).lock if locks else None


def _is_locked(workspace: Workspace, digest: str) -> bool:
    files = workspace.registry.glob("*/*/locks/*.json")
    return any(digest.encode() in file.read_bytes() for file in files)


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
