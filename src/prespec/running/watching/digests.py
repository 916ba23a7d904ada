"""Digests of a workspace's files as they are now. What is large is hashed only when it changes."""

import hashlib
import os
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import prespec
from prespec import layout
from prespec.errors import BadInput
from prespec.registry.inputs import LIST, MODULE, anywhere, covering
from prespec.running.watching.scope import PROSE, Scope, file_digest, suffix
from prespec.wording import size

KEPT_BY_TOOLS = (
    layout.PARAMS,
    layout.CARDS,
    layout.POOLS,
    layout.STREAMS,
    layout.RUNS,
    layout.METRICS,
    f"{layout.REGISTRY}/*.json",
    f"{layout.REGISTRY}/*/study.yaml",
    *(f"{layout.REGISTRY}/*/*/{kind}" for kind in ("locks", "runs", "evidence", "items", "stamps")),
    *anywhere([layout.LOCAL, layout.ARTIFACTS, f"{layout.DATABASE}*", "mlartifacts", "MLproject"]),
    *anywhere([".git", ".gitignore", ".gitattributes", ".dvc", "*.dvc", "dvc.lock", "dvc.yaml"]),
    *anywhere(["__pycache__", ".cache", ".ipynb_checkpoints", "*.egg-info", "*.dist-info"]),
    *anywhere(["site-packages", "dist-packages", "node_modules"]),
)
CREDENTIALS = anywhere(
    [
        *(".env", ".env.*", "*.env", ".envrc", ".netrc", ".pgpass", ".pypirc", ".secrets"),
        *(".aws", ".ssh", ".kaggle", "kaggle.json", "id_rsa*", "id_ed25519*"),
        *("*.pem", "*.key", "*.p12", "*.token", "token", "token.txt", "*_token", "*_token.txt"),
        *("credentials", "*credentials*.json", "service-account*.json", "service_account*.json"),
        *("secrets.json", "secrets.toml", "secrets.yaml", "secrets.yml", "*api_key*"),
    ]
)
REMEMBERED_BYTES = 1 << 20
ANNOUNCED_BYTES = 1 << 30
SETTLED_SECONDS = 2  # a file changed twice within one tick of the clock keeps its times

Listing = list[tuple[str, str, os.stat_result]]  # each file's name, path and status


def scope_settings(
    root: Path, not_inputs: Sequence[str], others: dict[str, str] | None = None
) -> dict[str, Any]:
    """The arguments of a `Scope` over the workspace and some `others`, by their names."""
    return {
        "places": (others or {}) | {str(root): ""},
        "skipped": covering([*KEPT_BY_TOOLS, *CREDENTIALS, *anywhere(not_inputs)]).pattern,
        "packages": list(prespec.__path__),
    }


def locate(root: Path, name: str) -> str:
    return os.path.abspath(root / os.path.expanduser(name))  # noqa: PTH100, PTH111


class Today:
    """A workspace's files at one moment: each is looked at once, when it is first asked for."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._known: dict[tuple[str, ...], str | None] = {}

    def digest(self, name: str, not_inputs: Sequence[str] = ()) -> str | None:
        """Of any name that a record's inputs can hold. None if nothing is there."""
        key = (name, *not_inputs)
        if key not in self._known:
            try:
                self._known[key] = self._digest(name, not_inputs)
            except OSError:
                self._known[key] = None
        return self._known[key]

    def listing(self, glob: str, not_inputs: Sequence[str] = ()) -> Listing:
        """The watched files in a folder or under a glob, in order."""
        base = glob.partition("*")[0].rpartition("/")[0]
        folder, wanted = locate(self.root, base), covering([glob])
        scope = Scope(**scope_settings(self.root, not_inputs, {folder: base} if base else None))
        found = []
        for name, path in sorted(scope.walk(folder, deep="**" in glob or "/" in _rest(glob, base))):
            is_prose = PROSE.search(name) and suffix(name) != suffix(glob)
            if wanted.match(name) and not is_prose:
                with suppress(FileNotFoundError):
                    found.append((name, path, os.stat(path)))  # noqa: PTH116
        return found

    def of_listing(self, files: Listing) -> str:
        def whole() -> str:
            return digest_of(f"{readable(path, status)}  {name}" for name, path, status in files)

        def readable(path: str, status: os.stat_result) -> str:
            try:
                return self._of_file(path, status)
            except OSError:  # so no run read it either
                return ""

        return self._remembered(files, whole)

    def _digest(self, name: str, not_inputs: Sequence[str]) -> str | None:
        if name.startswith(MODULE):
            from prespec.running.code.closure import module_file

            file = module_file(name.removeprefix(MODULE), [self.root])
            return file_digest(file) if file else None
        path = Path(locate(self.root, name))
        if path.is_file():
            return self._of_file(str(path), path.stat())
        if "*" not in name and not name.endswith("/"):
            return None
        files = self.listing(name.removeprefix(LIST), not_inputs)
        if not files:
            return None
        return digest_of(f[0] for f in files) if name.startswith(LIST) else self.of_listing(files)

    def _of_file(self, path: str, status: os.stat_result) -> str:
        if status.st_size < REMEMBERED_BYTES:
            return file_digest(path)
        if status.st_size < ANNOUNCED_BYTES:
            return self._remembered([("", path, status)], lambda: file_digest(path))

        def announced() -> str:
            print(f"Hashing {Path(path).name} ({size(status.st_size)}), once.", file=sys.stderr)
            return file_digest(path)

        return self._remembered([("", path, status)], announced)

    def _remembered(self, files: Listing, compute: Callable[[], str]) -> str:
        state = digest_of(
            f"{name} {path} {s.st_size} {s.st_mtime_ns} {s.st_ctime_ns}" for name, path, s in files
        )
        memo = self.root / layout.CACHE / "digests" / state
        with suppress(OSError):
            return memo.read_text(encoding="ascii")
        is_settled = all(time.time() - s.st_ctime > SETTLED_SECONDS for _, _, s in files)
        digest = compute()
        if is_settled:
            with suppress(OSError):  # a read-only workspace is merely slower
                layout.write_atomically(memo, digest.encode())
        return digest


def declared(root: Path, inputs: Sequence[str], not_inputs: Sequence[str] = ()) -> dict[str, str]:
    """The digests of a plan's `inputs`, for its lock."""
    today, found = Today(root), {}
    for text in inputs:
        name = declared_name(root, text)
        if covering(CREDENTIALS).match(name):
            raise BadInput(f"inputs: {text} looks like a credential file. Take it off the list.")
        if not (digest := today.digest(name, not_inputs)):
            raise BadInput(
                f"inputs: found no file at {text}. Paths start at the workspace root; "
                "if DVC holds it, run `dvc pull`."
            )
        found[name] = digest
    return found


def declared_name(root: Path, text: str) -> str:
    name = os.path.normpath(text)
    return f"{name}/" if Path(locate(root, name)).is_dir() else name


def digest_of(lines: Iterable[str]) -> str:
    return hashlib.sha256(os.fsencode("".join(f"{line}\n" for line in lines))).hexdigest()


def _rest(glob: str, base: str) -> str:
    """What follows the base folder; a whole folder counts as having a slash there."""
    return glob[len(base) :].removeprefix("/") or "/"
