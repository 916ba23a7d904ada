"""Writes the files of a new workspace or study. It never changes a file that exists."""

import os
import re
import subprocess
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from string import Template

from prespec.errors import BadInput, PrespecError, unknown
from prespec.layout import ARTIFACTS, DATABASE, LOCAL, METRICS, PARAMS, POOLS, RUNS, STREAMS
from prespec.plan.schema import check_name
from prespec.plan.study import json_schema
from prespec.plan.workspace import Params, Workspace
from prespec.telemetry import NO_TELEMETRY

HERE = Path(__file__).parent
# A wheel carries the project's own pipeline and study files; a checkout has them at its root.
SHIPPED = HERE / "shipped" if (HERE / "shipped").is_dir() else HERE.parents[2]
PIPELINE = ("MLproject", "dvc.yaml", "params.yaml", ".dvcignore", "registry/.gitattributes")
OUTPUTS = (POOLS, STREAMS, RUNS, METRICS)
IGNORED = "".join(
    f"{pattern}\n"
    for pattern in (
        "__pycache__/",
        ".venv/",
        ".env",
        f"{LOCAL}/",
        f"{DATABASE}*",
        f"{ARTIFACTS}/",
        "*.partial",
    )
    + tuple(f"**/{folder}/" for folder in OUTPUTS)
)
WITHOUT = {
    "MLproject": "`mlflow run . -P arm=ARM` needs prespec's entry point in it",
    "dvc.yaml": "`dvc repro` needs prespec's stages in it",
    "params.yaml": "a study that uses a pool needs its recipe under `pools` in it",
}


def make_workspace(root: Path, examples: Iterable[str]) -> Iterator[str]:
    """Does the work as it is iterated, with a line about each step."""
    known = Workspace(SHIPPED).studies()
    if missing := [name for name in examples if name not in known]:
        raise BadInput(unknown("example", missing[0], known))
    if not (root / "registry/study.schema.json").exists():
        for folder in filter(lambda folder: (root / folder).exists(), OUTPUTS):
            raise BadInput(
                f"{folder} exists, and `dvc repro` would replace what is in it. "
                "Move it, or make the workspace in a subfolder: `prespec init studies`"
            )
    files = {name: (SHIPPED / name).read_bytes() for name in PIPELINE}
    # This project runs its studies at `standard`; a new workspace starts at the quicker default.
    files[PARAMS] = re.sub(rb"(?m)^scale: \w+", f"scale: {Params().scale}".encode(), files[PARAMS])
    files["registry/study.schema.json"] = json_schema().encode()
    for example in examples:
        for path in (SHIPPED / "registry" / example).glob("*.*"):
            files[path.relative_to(SHIPPED).as_posix()] = path.read_bytes()
    for name, content in files.items():
        if _create(root / name, content):
            yield f"wrote {name}"
        elif (root / name).read_bytes() != content:
            advice = f": {WITHOUT[name]}, as in {SHIPPED / name}" if name in WITHOUT else ""
            yield f"kept your {name}{advice}"
    yield from _start_git(root)
    yield from _start_dvc(root)


def make_study(workspace: Workspace, name: str) -> list[Path]:
    """The study file and the entry that it writes."""
    try:
        check_name(name)
    except ValueError as error:
        raise BadInput(str(error)) from None
    module = f"{name.replace('-', '_')}_study"  # the suffix keeps it from hiding a library
    study = Template((HERE / "study.yaml").read_text(encoding="utf-8"))
    files = {
        Path("registry", name, "study.yaml"): study.safe_substitute(module=module).encode(),
        Path(f"{module}.py"): (HERE / "entry.py").read_bytes(),
    }
    if taken := [path for path in files if (workspace.root / path).exists()]:
        raise BadInput(f"{taken[0]} exists already; choose another name")
    for path, content in files.items():
        _create(workspace.root / path, content)
    return list(files)


def _start_git(root: Path) -> Iterator[str]:
    inside = subprocess.run(["git", "rev-parse"], cwd=root, capture_output=True).returncode == 0
    if not inside:
        _call(root, "git", "init", "--quiet")
        yield "started git"
    if _create(root / ".gitignore", IGNORED.encode()):
        yield "wrote .gitignore"
        return
    exclude = root / _call(root, "git", "rev-parse", "--git-path", "info/exclude")
    exclude.parent.mkdir(exist_ok=True)
    with exclude.open("a+b") as file:
        file.seek(0)
        if IGNORED.encode() not in file.read():
            file.write(b"\n" + IGNORED.encode())
            yield "kept your .gitignore; .git/info/exclude ignores prespec's outputs in this clone"


def _start_dvc(root: Path) -> Iterator[str]:
    if (root / ".dvc").exists():
        return
    subfolder = [] if (root / ".git").exists() else ["--subdir"]
    _call(root, sys.executable, "-m", "dvc", "init", *subfolder)
    (root / ".dvc/config").write_bytes((SHIPPED / ".dvc/config").read_bytes())
    yield "started DVC"


def _create(path: Path, content: bytes) -> bool:
    if os.path.lexists(path):
        return False
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return True


def _call(root: Path, *command: str) -> str:
    environment = os.environ | NO_TELEMETRY
    done = subprocess.run(command, cwd=root, env=environment, capture_output=True, text=True)
    if done.returncode:
        raise PrespecError(f"`{' '.join(command)}` failed: {done.stderr.strip()}")
    return done.stdout.strip()
