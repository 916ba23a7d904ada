"""Keeps cards/ equal to what the registry gives, and says where it is not."""

import hashlib
import json
import logging
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from filelock import FileLock

from prespec import layout
from prespec.cards import marks
from prespec.cards.figures.drawing import can_draw
from prespec.errors import PrespecError
from prespec.plan.study import DEFAULT_SCALE
from prespec.plan.workspace import Workspace
from prespec.wording import counted

if TYPE_CHECKING:
    from prespec.cards.site import File

log = logging.getLogger(__name__)
Files = dict[str, "File"]  # by path within cards/
Rendered = tuple[Files, list[Any]]  # with the entries that they add to the index
_NOT_REFRESHED = "The cards of %s were not refreshed: %s"
_CITED = re.compile(r"\]\(\.\./\.\./\.\./(registry/[\w./-]+\.json)\)")


@dataclass
class Drift:
    """A line for each card that is not what the registry gives."""

    faults: list[str] = field(default_factory=list)
    outdated: list[str] = field(default_factory=list)  # another version wrote it; nothing is wrong


def write_cards(workspace: Workspace, study: str | None = None) -> list[str]:
    """Refresh the cards and the index. Returns the paths written or removed, from the root.

    A study is rendered again only if its inputs or its cards have changed, and a figure is drawn
    again only if its description has. With `study` given, a fault in another study is a warning,
    and leaves that study's cards and the index alone.
    """
    memos = workspace.root / layout.CARD_MEMOS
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


def verify_cards(workspace: Workspace) -> str:
    """Raises if a card was edited or contradicts the registry. Says so if some are merely old."""
    drift = card_drift(workspace)
    if drift.faults:
        lines = "".join(f"  {line}\n" for line in drift.faults)
        raise PrespecError(f"the cards have drifted:\n{lines}`prespec cards` writes them again")
    if not drift.outdated:
        return ""
    return (
        f"The cards are out of date, since another version of prespec wrote them, so "
        f"{counted(len(drift.outdated), 'file')} could not be checked. Run `prespec cards`."
    )


def card_drift(workspace: Workspace) -> Drift:
    """Draws nothing, so the answer does not depend on any drawing library."""
    drift, entries = Drift(), []
    for name in _studies(workspace):
        files, of_study = _study_files(workspace, name)
        _compare(workspace, name, files, drift)
        entries += of_study
    _compare(workspace, "", _index(entries), drift)
    return drift


def _compare(workspace: Workspace, folder: str, wanted: Files, drift: Drift) -> None:
    cards = workspace.root / layout.CARDS
    found = _generated(cards, folder)
    is_old = any(each.version != marks.version() for each in found.values())
    for path in {**wanted, **found}:
        card, file = found.get(path), wanted.get(path)
        cited = dict.fromkeys(_CITED.findall(card.body) if card else ())
        lost = [name for name in cited if not (workspace.root / name).exists()]
        if not card:
            state = "differs from the registry" if (cards / path).exists() else "is missing"
            (drift.outdated if is_old and state == "is missing" else drift.faults).append(
                f"cards/{path} {state}"
            )
        elif card.is_edited:
            drift.faults.append(f"cards/{path} differs from the registry: it was edited")
        elif file and lost:
            why = f"it cites {', '.join(lost)}, which is missing. Restore it"
            drift.faults.append(f"cards/{path} differs from the registry: {why}")
        elif card.version != marks.version():
            drift.outdated.append(f"cards/{path} is out of date")
        elif not file:
            drift.faults.append(f"cards/{path} is left over: the registry does not give it")
        elif not file.matches(card.body):
            drift.faults.append(f"cards/{path} differs from the registry")


def _study_files(workspace: Workspace, study: str) -> Rendered:
    # Imported here so that finding nothing to do loads none of the renderers.
    from prespec.cards.pages.index import entry
    from prespec.cards.site import scale_files
    from prespec.cards.view import load_view

    files: Files = {}
    entries = []
    for scale in (scale for name, scale in workspace.frozen() if name == study):
        view = load_view(workspace, study, scale)
        files |= {f"{study}/{scale}/{path}": file for path, file in scale_files(view).items()}
        entries.append(entry(view, is_default=scale in (workspace.params.scale, DEFAULT_SCALE)))
    return files, json.loads(json.dumps(entries))


def _index(entries: list[Any]) -> Files:
    from prespec.cards.site import index_files

    return index_files(entries) if entries else {}


def _refresh(
    workspace: Workspace,
    folder: str,
    inputs: list[Any],
    render: Callable[[], Rendered],
    changed: list[str],
) -> list[Any]:
    """Bring one study's folder, or the index, up to date. Returns its entries for the index."""
    cards = workspace.root / layout.CARDS
    memo = workspace.root / layout.CARD_MEMOS / f"{folder}.json"
    key = _digest(inputs)
    try:
        last = json.loads(memo.read_bytes())
        if [last["key"], last["files"]] == [key, _digests(cards, folder)]:
            return last["entries"]
    except OSError, ValueError:
        pass  # there is no memo yet
    files, entries = render()
    changed += _write_all(workspace, files, _generated(cards, folder))
    remembered = {"key": key, "files": _digests(cards, folder), "entries": entries}
    layout.write_atomically(memo, json.dumps(remembered).encode())
    return entries


def _write_all(workspace: Workspace, files: Files, found: dict[str, marks.Marked]) -> Iterator[str]:
    from prespec.cards.figures.files import awaits_drawing

    cards = workspace.root / layout.CARDS
    for path, file in files.items():
        card = found.get(path)
        is_sound = card and not card.is_edited and card.version == marks.version()
        if card and is_sound and file.matches(card.body) and not awaits_drawing(card.body):
            continue
        if not card:
            _keep_users_file(workspace, path)
        layout.write_atomically(cards / path, marks.marked(path, file.text()).encode())
        yield f"cards/{path}"
    for path in sorted(found.keys() - files.keys()):
        (cards / path).unlink()
        for folder in list(Path(path).parents)[:-1]:
            if not any((cards / folder).iterdir()):
                (cards / folder).rmdir()
        yield f"cards/{path}"


def _keep_users_file(workspace: Workspace, path: str) -> None:
    target = workspace.root / layout.CARDS / path
    if target.is_file() and (old := target.read_bytes()):
        kept = f"{layout.REPLACED}/{_digest(old)[:8]}-{target.name}"
        layout.write_atomically(workspace.root / kept, old)
        log.warning("cards/%s was not a generated card. What it held is now in %s", path, kept)


def _candidates(cards: Path, folder: str) -> Iterator[tuple[str, bytes]]:
    """The files of one study or, for no folder, of the index, that could be cards."""
    for file in sorted((cards / folder).glob("**/*" if folder else "*")):
        if file.suffix in (".md", ".svg", ".html") and file.is_file():
            yield file.relative_to(cards).as_posix(), file.read_bytes()


def _digests(cards: Path, folder: str) -> dict[str, str]:
    return {path: _digest(content) for path, content in _candidates(cards, folder)}


def _generated(cards: Path, folder: str) -> dict[str, marks.Marked]:
    texts = (
        (path, content.decode(errors="replace")) for path, content in _candidates(cards, folder)
    )
    return {path: card for path, text in texts if (card := marks.unmarked(path, text))}


def _studies(workspace: Workspace) -> list[str]:
    """Those that are frozen, and those that may have left cards behind."""
    folders = [path.name for path in (workspace.root / layout.CARDS).glob("*") if path.is_dir()]
    return sorted({*folders, *(study for study, _ in workspace.frozen())})


def _inputs(workspace: Workspace, study: str) -> Iterator[Any]:
    """Sealed files are named by their hash, so a size and a time are enough to notice an edit."""
    source = workspace.registry / study / "study.yaml"
    yield [workspace.params.scale, _digest(source.read_bytes() if source.is_file() else b"")]
    for file in sorted((workspace.registry / study).glob("*/*/*")):
        status = file.stat()
        yield [file.parts[-3:], status.st_size, status.st_mtime_ns]


def _generator_digest() -> str:
    """Of all the code that a card can depend on, for an editable install."""
    package = Path(__file__).parents[1]
    layers = ("cards", "verdict", "stamps", "registry", "plan")
    files = sorted(file for layer in layers for file in (package / layer).rglob("*.*"))
    sources = [f for f in [package / "wording.py", *files] if "__pycache__" not in f.parts]
    return _digest([marks.version(), can_draw(), _digest(b"".join(map(Path.read_bytes, sources)))])


def _digest(value: Any) -> str:
    content = value if isinstance(value, bytes) else json.dumps(value).encode()
    return hashlib.sha256(content).hexdigest()
