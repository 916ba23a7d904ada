"""Keeps a paper's folder equal to what the registry gives, without touching the user's files.

A manifest there lists what was written. For each file it holds the digest of its bytes, and of
the text or the chart's description that it came from.
"""

import hashlib
import logging
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel, ValidationError

from prespec import layout
from prespec.cards.paper.manuscript import MAIN, Drawn, Files, manuscript
from prespec.cards.view import load_view
from prespec.errors import BadInput
from prespec.plan.workspace import Workspace

log = logging.getLogger(__name__)
MANIFEST = "prespec-paper.json"
FORMAT = 1


class _Entry(BaseModel):
    source: str
    content: str


class _Manifest(BaseModel):
    format: int = FORMAT
    study: str  # STUDY/SCALE
    anonymous: bool = False
    files: dict[str, _Entry] = {}


@dataclass(frozen=True)
class Paper:
    workspace: Workspace
    study: str
    scale: str
    folder: Path

    def write(
        self, anonymous: bool, progress: Callable[[list[str]], Iterable[str]] = iter
    ) -> list[str]:
        """Returns the paths written or removed. Nothing is written until all is drawn."""
        manifest, wanted = self._manifest(), self._wanted(anonymous)
        stale = [path for path in wanted if self._fault(manifest, wanted, path)]
        foreign = [p for p in stale if p not in manifest.files and (self.folder / p).exists()]
        if foreign := [path for path in foreign if self._found(path) != _source(wanted[path])]:
            raise BadInput(
                f"{self.folder / foreign[0]} exists, and `prespec paper` did not write it. "
                "Move it, or name another folder"
            )
        contents = {path: _content(wanted[path]) for path in progress(stale)}
        left_over = [path for path in manifest.files if path not in wanted]
        for path in [*stale, *left_over]:
            self._keep_if_edited(manifest, path)
        for path in left_over:
            (self.folder / path).unlink(missing_ok=True)
            del manifest.files[path]
        for path, content in contents.items():
            manifest.files[path] = _Entry(source=_source(wanted[path]), content=_digest(content))
        manifest.anonymous = anonymous
        # The manifest goes first, so that files from a write that was cut short are known as ours.
        listed = manifest.model_dump_json(indent=1).encode() + b"\n"
        for path, content in {MANIFEST: listed, **contents}.items():
            layout.write_atomically(self.folder / path, content)
        return [*stale, *left_over]

    def drift(self, anonymous: bool) -> list[str]:
        """A line for each file that is missing, edited, out of date or left over."""
        manifest = self._manifest()
        wanted = self._wanted(anonymous or manifest.anonymous)
        faults = {path: self._fault(manifest, wanted, path) for path in wanted}
        extra = [path for path in manifest.files if path not in wanted and self._found(path)]
        faults |= dict.fromkeys(extra, "is left over")
        return [f"{self.folder / path} {fault}" for path, fault in faults.items() if fault]

    def has_own_main(self) -> bool:
        return bool(self._found(MAIN)) and not self._is_as_written(self._manifest(), MAIN)

    def _wanted(self, anonymous: bool) -> Files:
        view = load_view(self.workspace, self.study, self.scale, anonymous=anonymous)
        return manuscript(view)

    def _fault(self, manifest: _Manifest, wanted: Files, path: str) -> str:
        if not self._found(path):
            return "is missing"
        if not self._is_as_written(manifest, path):
            return "" if path == MAIN else "has been edited"
        return "" if manifest.files[path].source == _source(wanted[path]) else "is out of date"

    def _is_as_written(self, manifest: _Manifest, path: str) -> bool:
        return path in manifest.files and manifest.files[path].content == self._found(path)

    def _found(self, path: str) -> str:
        file = self.folder / path
        return _digest(file.read_bytes()) if file.is_file() else ""

    def _keep_if_edited(self, manifest: _Manifest, path: str) -> None:
        if path in manifest.files and self._found(path) not in ("", manifest.files[path].content):
            kept = f"{layout.REPLACED}/{self._found(path)[:8]}-{Path(path).name}"
            layout.write_atomically(self.workspace.root / kept, (self.folder / path).read_bytes())
            log.warning("%s had been edited. What it held is now in %s", self.folder / path, kept)

    def _manifest(self) -> _Manifest:
        file, name = self.folder / MANIFEST, f"{self.study}/{self.scale}"
        if not file.is_file():
            return _Manifest(study=name)
        try:
            manifest = _Manifest.model_validate_json(file.read_bytes())
        except ValidationError:
            raise BadInput(f"{file} is damaged. Restore it, or name another folder") from None
        if manifest.format > FORMAT:
            raise BadInput(f"{file} has format {manifest.format}, which needs a newer prespec")
        if manifest.study != name:
            raise BadInput(f"{self.folder} holds {manifest.study}. Give {name} a folder of its own")
        inside = self.folder.resolve()
        if not all((inside / path).resolve().is_relative_to(inside) for path in manifest.files):
            raise BadInput(f"{file} names a file outside its folder")
        return manifest


def _content(file: str | Drawn) -> bytes:
    return file.encode() if isinstance(file, str) else file.draw()


def _source(file: str | Drawn) -> str:
    return _digest((file if isinstance(file, str) else file.description).encode())


def _digest(content: bytes) -> str:
    """Git may give a text file other line ends."""
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()
