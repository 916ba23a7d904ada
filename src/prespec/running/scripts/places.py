"""The places where a script leaves files, and what keeps one run's from being taken for another's.

A run has `{dir}` to itself. Any other place is shared, so runs take turns there. What an earlier
run or the user left is set aside meanwhile, and what this run writes joins its own files.
"""

import glob
import os
import shutil
import time
from collections.abc import Iterable, Mapping
from contextlib import ExitStack, suppress
from itertools import takewhile
from pathlib import Path
from typing import Any, Self

from prespec import layout
from prespec.context import Context
from prespec.importing.readers.logs import is_log
from prespec.plan.collect import KEPT_FOLDERS
from prespec.plan.command import Script, filled, is_fixed, takes_turns
from prespec.plan.configs import flatten
from prespec.running.process import try_lock

TURN_POLL_SECONDS = 0.1
Stamp = tuple[int, int, int]


class Places:
    """Paths are relative to the workspace, which is the working folder."""

    def __init__(
        self, script: Script, config: Mapping[str, Any], run: Mapping[str, Any], ctx: Context
    ) -> None:
        self.dir, self._script = ctx.dir, script
        values = flatten(config) | dict(run)
        # A value is never a pattern: the workspace's own path may hold a `[`.
        literal = {k: glob.escape(v) if isinstance(v, str) else v for k, v in values.items()}
        files = {each.file for each in script.collect.values() if each.file}
        self._patterns = {file: filled(file, literal) for file in files}
        self._fixed = [file for file in files if is_fixed(file)]
        self._outputs = [filled(each, literal) for each in script.outputs or ()]
        self._before: dict[Path, Stamp | None] = {}
        self._exits = ExitStack()
        self.began = time.time()

    def __enter__(self) -> Self:
        with ExitStack() as exits:
            if takes_turns(self._script):
                _wait_for_turn(exits)
                _put_back()  # what a killed run had set aside
                exits.callback(_put_back)
                for path in self._movable():
                    was_folder = path.is_dir()
                    _set_aside(path)
                    if was_folder:  # the script may count on finding it
                        path.mkdir(parents=True)
                self._before = {file: stamp(file) for file in self._shared_files()}
                exits.callback(self._take_files)
            self._exits = exits.pop_all()
        self.began = time.time()
        return self

    def __exit__(self, *_: object) -> None:
        self._exits.close()

    def written(self, file: str) -> list[Path]:
        """This run's files that a `collect` entry names: those that match, or the logs in them."""
        matches = _matches(self._patterns[file])
        found = [each for path in matches for each in _files(path) if each == path or is_log(each)]
        return [each for each in found if stamp(each) != self._before.get(each)]

    def _movable(self) -> list[Path]:
        """The declared outputs, and the files that `collect` names."""
        named = (path for file in self._fixed for path in _matches(self._patterns[file]))
        paths = [path for each in self._outputs for path in _matches(each)]
        paths += [path for path in named if path.is_file() and not is_log(path)]
        return [path for path in paths if not _is_kept(path)]

    def _shared_files(self) -> set[Path]:
        """All in the folders that `collect` names, where a script may also leave its weights."""
        found: set[Path] = set()
        for pattern in (self._patterns[file] for file in self._fixed):
            fixed = Path(*takewhile(lambda part: not glob.has_magic(part), Path(pattern).parts))
            folder = fixed if fixed.is_dir() else fixed.parent
            if folder.parts and not folder.is_absolute() and ".." not in folder.parts:
                found.update(_files(folder))
            found.update(
                each for path in _matches(pattern) for each in _files(path) if is_log(each)
            )
        return {file for file in found if not _is_kept(file)}

    def _take_files(self) -> None:
        for path in self._movable():
            if path.is_dir():  # the run's folder may have one of that name, after a resume
                shutil.copytree(
                    path,
                    self.dir / _inside(path),
                    symlinks=True,
                    copy_function=shutil.move,
                    dirs_exist_ok=True,
                )
                shutil.rmtree(path)
            elif path.exists():
                _move(path, self.dir / _inside(path))
        for file in self._shared_files():
            if stamp(file) != self._before.get(file):
                (self.dir / _inside(file)).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(file, self.dir / _inside(file))


def stamp(file: Path) -> Stamp | None:
    with suppress(OSError):
        found = file.stat()
        return found.st_ino, found.st_size, found.st_mtime_ns
    return None


def _wait_for_turn(exits: ExitStack) -> None:
    """One command starts such runs one at a time. This is for two commands."""
    mutex = Path(layout.MUTEXES, "scripts")
    if not (turn := try_lock(mutex)):
        print("Waiting for another run that writes to a fixed place.", flush=True)
    while not (turn := turn or try_lock(mutex)):
        time.sleep(TURN_POLL_SECONDS)
    exits.enter_context(turn)


def _set_aside(path: Path) -> None:
    """A note of where it belongs goes first, so that after a kill the next run puts it back."""
    if os.path.lexists(path):  # unless a folder that holds it has gone already
        note = Path(layout.ASIDE, f"{time.time_ns()}.path")
        layout.write_atomically(note, os.fsencode(path), durable=True)
        _move(path, note.with_suffix(""))


def _put_back() -> None:
    for note in sorted(Path(layout.ASIDE).glob("*.path"), reverse=True):
        kept, home = note.with_suffix(""), Path(os.fsdecode(note.read_bytes()))
        if os.path.lexists(kept):
            if os.path.lexists(home):  # a killed run's
                _move(home, Path(layout.KEPT, f"left-{kept.name}", _inside(home)))
            _move(kept, home)
        note.unlink()


def _matches(pattern: str) -> list[Path]:
    return [Path(each) for each in sorted(glob.glob(pattern, recursive=True))]  # noqa: PTH207


def _files(path: Path) -> Iterable[Path]:
    return [path] if path.is_file() else sorted(filter(Path.is_file, path.rglob("*")))


def _is_kept(path: Path) -> bool:
    """Whether it is, holds or lies in a folder that git, DVC or prespec keeps."""
    path, folders = path.absolute(), (Path(each).absolute() for each in KEPT_FOLDERS)
    return any(path.is_relative_to(each) or each.is_relative_to(path) for each in folders)


def _inside(path: Path) -> Path:
    """Its name among the run's files."""
    return Path(path.name) if path.is_absolute() or ".." in path.parts else path


def _move(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.move(source, target)
