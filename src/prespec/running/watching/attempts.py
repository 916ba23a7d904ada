"""Sets the watch for one attempt, and turns its notes into the record's inputs."""

import json
import os
import tempfile
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from prespec.plan.configs import flatten
from prespec.registry.formats import Code
from prespec.registry.inputs import MODULE, Inputs
from prespec.running.code.closure import PLACEHOLDER, code_digest, filled
from prespec.running.planned import Run
from prespec.running.watching import SETTINGS, scripts
from prespec.running.watching.digests import Today, declared_name, locate, scope_settings
from prespec.running.watching.gathering import Gathering

SYSTEM = ("/bin/", "/dev/", "/etc/", "/proc/", "/sys/", "/usr/")
LONGEST_PATH = 1024


def prepare(run: Run, folder: Path) -> None:
    """Say what to watch. The worker then calls `watching.start`."""
    root, plan, closure = run.workspace.root, run.plan, run.closure()
    named = {text: locate(root, text) for text in _texts(run)}
    links = {os.path.realpath(e): e.name for e in os.scandir(root) if e.is_symlink()}
    checkout = {str(tree): "" for tree in run.checkout[:1]}
    outputs = [*(plan.outputs or ()), *(each.file for each in plan.collect.values() if each.file)]
    skipped = [
        *plan.not_inputs,
        *(f"./{PLACEHOLDER.sub('*', path)}" for path in outputs if "{dir}" not in path),
    ]
    scope = scope_settings(root, skipped, _outside(root, named) | links | checkout)
    today, places = Today(root), tuple(f"{place}/" for place in scope["places"])
    known = {
        name: today.digest(name, plan.not_inputs)
        for name in (declared_name(root, text) for text in plan.inputs)
    }
    for name, digest in closure.code.items():
        if not str(closure.files[name]).startswith(places) and closure.files[name].suffix == ".py":
            known[MODULE + name] = digest
    settings = {
        "root": str(root),
        "scope": scope,
        "not_inputs": plan.not_inputs,
        "named": [each for path in named.values() for each in scripts.expanded(path)],
        "known": {name: digest for name, digest in known.items() if digest},
        "code": {name: os.path.relpath(closure.files[name], root) for name in closure.code},
        "is_command": bool(run.command),
        "first": uuid.uuid4().hex,  # the process that makes a folder of this name
    }
    path = folder / SETTINGS
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.with_name("began").touch()  # a resumed run keeps it
    path.write_text(json.dumps(settings), encoding="utf-8")


def gather(folder: Path) -> Inputs | None:
    """None if nothing watched this attempt."""
    path = folder / SETTINGS
    try:
        settings = json.loads(path.read_bytes())
    except OSError, ValueError:
        return None
    if not path.with_name(settings["first"]).exists():
        return None
    return Gathering(settings, path.parent).inputs()


def as_read(code: Code | None, inputs: Inputs | None, folder: Path) -> Code | None:
    """The code that a run began with, but for files that were edited before it came to them."""
    if not (code and inputs):
        return code
    paths = json.loads((folder / SETTINGS).read_bytes())["code"]
    files = {name: inputs.read.get(paths.get(name), then) for name, then in code.files.items()}
    if files == code.files:
        return code
    return code.model_copy(update={"files": files, "digest": code_digest(files), "dirty": True})


def _texts(run: Run) -> Iterator[str]:
    """Each piece of the config and the command that could be a path."""
    settings = flatten(run.config)
    words = filled(run.command or [], settings | {"arm": run.arm, "seed": run.seed})
    values = [word.rpartition("=")[2] for word in words[1:]]
    for text in dict.fromkeys([*_strings(run.config), *values]):
        if 0 < len(text) < LONGEST_PATH and text.isprintable() and text.strip("*./"):
            yield text


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)


def _outside(root: Path, named: dict[str, str]) -> dict[str, str]:
    """The named files and folders beyond the workspace, but for those that all programs share."""
    shared, places = (Path.home(), Path(tempfile.gettempdir()), root), dict[str, str]()
    for text in named:
        name = os.path.normpath(text.partition("*")[0].rpartition("/")[0] if "*" in text else text)
        path = locate(root, name)
        if f"{path}/".startswith((*SYSTEM, f"{root}/")) or not os.path.exists(path):  # noqa: PTH110
            continue
        if not any(folder.is_relative_to(path) for folder in shared):
            places |= {path: name, os.path.realpath(path): name}
    return places
