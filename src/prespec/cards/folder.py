"""Keeps cards/ equal to what the registry gives, and says where it is not.

Each generated file ends in a mark that holds its own path. Only such a file is ever deleted, so
a user's own files, and copies of cards under other names, are safe.
"""

import hashlib
import json
import logging
import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from filelock import FileLock

from prespec.errors import PrespecError
from prespec.plan.workspace import Workspace

log = logging.getLogger(__name__)
Files = dict[str, bytes]  # by path within cards/
Rendered = tuple[Files, list[Any]]  # with the entries that they add to the index
MEMOS = ".prespec/cards"  # what each folder was last rendered from; safe to delete
_NOT_REFRESHED = "The cards of %s were not refreshed: %s"
_CITED = re.compile(rb"\.\./\.\./\.\./(registry/[\w./-]+\.json)")


def write_cards(workspace: Workspace, study: str | None = None) -> list[str]:
    """Refresh the cards and the index. Returns the paths written or removed, from the root.

    A study is rendered again only if its inputs or its cards have changed. With `study` given,
    a fault in another study is a warning, and leaves that study's cards and the index alone.
    """
    memos = workspace.root / MEMOS
    memos.mkdir(parents=True, exist_ok=True)
    changed: list[str] = []
    with FileLock(memos / ".lock"):
        generator, entries, complete = _generator_digest(), [], True
        for name in _studies(workspace):
            try:
                inputs = [generator, *_inputs(workspace, name)]
                render = partial(_study_files, workspace, name)
                entries += _refresh(workspace, name, inputs, render, changed)
            except PrespecError as error:
                if study in (None, name):
                    raise
                log.warning(_NOT_REFRESHED, name, error)
                complete = False
        if complete:
            _refresh(workspace, "", [generator, entries], lambda: (_index(entries), []), changed)
    return changed


def refresh_cards(workspace: Workspace, study: str) -> None:
    """After a lock or a record is written. That work stands, so a fault is only a warning."""
    try:
        write_cards(workspace, study)
    except PrespecError as error:
        log.warning(_NOT_REFRESHED, study, error)


def card_drift(workspace: Workspace) -> list[str]:
    """A line for each card that is missing, differs from the registry, or is left over."""
    wanted: Files = {}
    entries = []
    for name in _studies(workspace):
        files, of_study = _study_files(workspace, name)
        wanted |= files
        entries += of_study
    wanted |= _index(entries)
    cards, lines = workspace.root / "cards", []
    for path, content in wanted.items():
        found = _read(cards / path)
        if found is None:
            lines.append(f"cards/{path} is missing")
        elif found != content:
            cited = dict.fromkeys(name.decode() for name in _CITED.findall(found))
            lost = [name for name in cited if not (workspace.root / name).exists()]
            why = f": it cites {', '.join(lost)}, which is missing. Restore it" if lost else ""
            lines.append(f"cards/{path} differs from the registry{why}")
    ours = [path for name in ["", *_studies(workspace)] for path in _generated(cards, name)]
    return lines + [
        f"cards/{p} is left over: the registry does not give it" for p in ours if p not in wanted
    ]


def _study_files(workspace: Workspace, study: str) -> Rendered:
    # Imported here so that finding nothing to do does not load the templates' libraries.
    from prespec.cards.documents import documents
    from prespec.cards.dossier import load_dossier
    from prespec.cards.index import entry

    files: dict[str, str] = {}
    entries = []
    for scale in (scale for name, scale in workspace.frozen() if name == study):
        dossier = load_dossier(workspace, study, scale)
        files |= {f"{study}/{scale}/{path}": text for path, text in documents(dossier).items()}
        entries.append(entry(dossier))
    return _marked(files), entries


def _index(entries: list[Any]) -> Files:
    from prespec.cards.index import index

    return _marked(index(entries) if entries else {})


def _refresh(
    workspace: Workspace,
    folder: str,
    inputs: list[Any],
    render: Callable[[], Rendered],
    changed: list[str],
) -> list[Any]:
    """Bring one study's folder, or the index, up to date. Returns its entries for the index."""
    cards, memo = workspace.root / "cards", workspace.root / MEMOS / f"{folder}.json"
    key = _digest(inputs)
    on_disk = {path: _digest(_read(cards / path)) for path in _generated(cards, folder)}
    try:
        last = json.loads(memo.read_bytes())
        if [last["key"], last["files"]] == [key, on_disk]:
            return last["entries"]
    except (OSError, ValueError):
        pass  # there is no memo, or a kill cut it short
    files, entries = render()
    for path, content in files.items():
        if on_disk.get(path) != _digest(content):
            _write(workspace, path, content, is_ours=path in on_disk)
            changed.append(f"cards/{path}")
    for path in sorted(on_disk.keys() - files.keys()):
        _remove(cards, path)
        changed.append(f"cards/{path}")
    digests = {path: _digest(content) for path, content in files.items()}
    memo.write_text(json.dumps({"key": key, "files": digests, "entries": entries}), "utf-8")
    return entries


def _write(workspace: Workspace, path: str, content: bytes, is_ours: bool) -> None:
    target = workspace.root / "cards" / path
    if not is_ours and (old := _read(target)):
        kept = f".prespec/replaced/{_digest(old)[:8]}-{target.name}"
        (workspace.root / kept).parent.mkdir(exist_ok=True)
        (workspace.root / kept).write_bytes(old)
        log.warning("cards/%s was not a generated card. What it held is now in %s", path, kept)
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{target.name}.partial")
    try:
        draft.write_bytes(content)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def _remove(cards: Path, path: str) -> None:
    (cards / path).unlink()
    for folder in list(Path(path).parents)[:-1]:
        if not any((cards / folder).iterdir()):
            (cards / folder).rmdir()


def _mark(path: str) -> bytes:
    name = re.sub("-(?=-)", "-_", path)  # XML allows no double hyphen in a comment
    return f"<!-- cards/{name} is generated by `prespec cards`. Do not edit it. -->".encode()


def _marked(texts: dict[str, str]) -> Files:
    return {p: text.rstrip().encode() + b"\n\n" + _mark(p) + b"\n" for p, text in texts.items()}


def _generated(cards: Path, folder: str) -> Iterator[str]:
    """The marked files of one study or, for no folder, of the index."""
    for file in sorted((cards / folder).glob("**/*" if folder else "*")):
        path = file.relative_to(cards).as_posix()
        if file.suffix in (".md", ".svg", ".html") and _mark(path) in (_read(file) or b""):
            yield path


def _studies(workspace: Workspace) -> list[str]:
    """Those that are frozen, and those that may have left cards behind."""
    folders = [path.name for path in workspace.root.glob("cards/*") if path.is_dir()]
    return sorted({*folders, *(study for study, _ in workspace.frozen())})


def _inputs(workspace: Workspace, study: str) -> Iterator[Any]:
    """Sealed files are named by their hash, so a size and a time are enough to notice an edit."""
    yield _digest(_read(workspace.registry / study / "study.yaml"))
    for file in sorted((workspace.registry / study).glob("*/*/*.json")):
        status = file.stat()
        yield [file.parts[-3:], status.st_size, status.st_mtime_ns]


def _generator_digest() -> str:
    package = Path(__file__).parents[1]
    layers = ("cards", "verdict", "registry", "plan")
    files = sorted(file for layer in layers for file in (package / layer).rglob("*.*"))
    return _digest(b"".join(file.read_bytes() for file in files if "__pycache__" not in file.parts))


def _read(file: Path) -> bytes | None:
    return file.read_bytes() if file.is_file() else None


def _digest(value: Any) -> str:
    content = value if isinstance(value, bytes) else json.dumps(value).encode()
    return hashlib.sha256(content).hexdigest()
