"""Notes the files that this process opens or names, by Python's audit events.

A note is a line of JSON: what happened, the file's name, its stamp and its digest at that moment.
Each is appended at once, so a kill loses none. What is too large to hash here is hashed at sealing.
"""
# pathlib is too slow for what runs at every open.
# ruff: noqa: PTH100, PTH102, PTH108, PTH110, PTH112, PTH113, PTH116, PTH118, PTH119, PTH120, PTH123

from __future__ import annotations

import _thread
import json
import os
import stat
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from . import native, scripts
from .scope import MOST_LISTED, PROSE, Scope, file_digest, stamp

VARIABLE = "PRESPEC_WATCH"  # the path of the run's settings
HASHED_BYTES = 1 << 22

_handlers: dict[str, Callable[..., object]] = {}  # by audit event; none until a run starts
_busy: set[int] = set()  # threads that are taking a note, whose own reading is not noted


def install() -> None:
    sys.addaudithook(_audit)
    native.install()
    start()


def start() -> None:
    settings = os.environ.get(VARIABLE, "")
    _handlers.clear()
    if os.path.exists(settings):
        watch = Watch(settings)
        watch.begin()
        _handlers.update(watch.handlers)


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    if event in _handlers and _thread.get_ident() not in _busy:
        _busy.add(_thread.get_ident())
        try:
            _handlers[event](*arguments)
        except (OSError, TypeError, ValueError):
            pass  # no such path, or no path at all: the call itself will say so
        finally:
            _busy.discard(_thread.get_ident())


class Watch:
    def __init__(self, settings: str) -> None:
        with open(settings, encoding="utf-8") as file:
            self._settings = json.load(file)
        self._scope = Scope(**self._settings["scope"])
        self._folder = os.path.dirname(settings)
        self._noted: set[tuple[str, str, str]] = set()
        self._groups: dict[tuple[str, ...], tuple[int, str]] = {}  # files noted, and their folder
        self.handlers: dict[str, Callable[..., object]] = {
            "open": self._opened,
            "import": lambda _, file, *rest: file and self._file("read", file),  # an extension
            "ctypes.dlopen": lambda file: self._file("read", file),
            "sqlite3.connect": self._connected,
            "os.rename": lambda _, file, *rest: self._file("wrote", file),
            "os.listdir": self._listed,
            "os.scandir": self._listed,
            "os.system": lambda line: self._started("sh", ["sh", "-c", line]),
            "os.exec": lambda program, words, _: self._started(program, words),
            "os.posix_spawn": lambda program, words, _: self._started(program, words),
            "subprocess.Popen": lambda program, words, cwd, _: self._started(program, words, cwd),
            native.NAMED: self._handed,
            native.WROTE: lambda file: self._file("wrote", file),
        }

    def begin(self) -> None:
        """The run's first process notes what the plan names."""
        try:
            os.mkdir(os.path.join(self._folder, self._settings["first"]))
        except OSError:
            return
        for path in self._settings["named"]:
            with suppress(OSError, ValueError):
                self._named(path)
        if self._settings["is_command"]:  # then this process reads only what the program leaves
            self.handlers = {"subprocess.Popen": self.handlers["subprocess.Popen"]}

    def _opened(self, file: Any, mode: str | None, flags: int) -> None:
        if isinstance(file, int):
            return
        path = os.fsdecode(file)
        if flags & os.O_ACCMODE:
            self._file("wrote" if flags & (os.O_WRONLY | os.O_TRUNC) else "updated", path)
        elif path.endswith(".pyc") and "__pycache__" in path:
            cache, name = os.path.split(path)
            source = os.path.join(os.path.dirname(cache), name.split(".")[0] + ".py")
            if self._file("read", source) and os.stat(source).st_ctime > os.stat(path).st_ctime:
                os.unlink(path)  # Python trusts it after an edit that keeps the size and the second
        else:
            self._file("read", path)

    def _connected(self, database: Any) -> None:
        path = os.fsdecode(database)
        self._file("updated", path[5:].partition("?")[0] if path.startswith("file:") else path)

    def _listed(self, folder: Any) -> None:
        if not sys._getframe(2).f_code.co_filename.startswith("<frozen importlib"):
            name = self._scope.name(os.path.abspath(os.fsdecode(folder or ".")))
            if name and name.count("/") < 3:  # deeper ones are a walk over a data set
                self._note("listed", name)

    def _started(self, program: Any, words: Any, cwd: Any = None) -> None:
        words = [os.fsdecode(word) for word in words] if isinstance(words, (list, tuple)) else []  # noqa: UP038
        name = os.path.basename(os.fsdecode(program))
        if name in scripts.ONLY_ASKING:
            return
        if not name.startswith("python"):
            self._note("program", name)
        for path in scripts.in_arguments(words, os.path.abspath(os.fsdecode(cwd or "."))):
            with suppress(OSError, ValueError):
                self._named(path)

    def _handed(self, text: Any) -> None:
        for path in scripts.expanded(os.path.abspath(os.fsdecode(text))):
            self._named(path)

    def _named(self, path: str) -> None:
        """A file or a folder that something may open unseen, with what a script there names."""
        name = self._scope.name(path)
        if not name:
            return
        if os.path.isfile(path):
            if self._file("named", path):
                for each in scripts.in_script(path):
                    self._named(each)
        elif self._note("folder" if os.path.isdir(path) else "absent", name):
            for name, each in self._scope.walk(path):
                if not PROSE.search(name) and not self._is_counted("inside", name):
                    self._file("inside", each)

    def _file(self, kind: str, file: Any) -> bool:
        """Note a file as it is now. Returns whether that was news."""
        path = os.path.abspath(os.fsdecode(file))
        name = self._scope.name(path)
        if not name or self._is_counted(kind, name):
            return False
        try:
            status = os.stat(path)
        except FileNotFoundError:
            return kind != "read" and self._note(kind, name) and self._count(kind, name)
        now = stamp(status)
        if not stat.S_ISREG(status.st_mode) or (kind, name, now) in self._noted:
            return False
        if kind in ("wrote", "updated"):  # its first state alone tells whether the run changed it
            if (kind, name, "") in self._noted:
                return False
            self._noted.add((kind, name, ""))
        is_hashed = kind in ("read", "named", "inside") and status.st_size <= HASHED_BYTES
        self._note(kind, name, now, file_digest(path) if is_hashed else "")
        return self._count(kind, name)

    def _is_counted(self, kind: str, name: str) -> bool:
        """Whether it is among so many like it that a glob over their folder stands for them."""
        count, folder = self._groups.get((kind, *(self._scope.group(name) or ())), (0, ""))
        return count > MOST_LISTED and name.startswith(folder + "/")

    def _count(self, kind: str, name: str) -> bool:
        group = self._scope.group(name)
        if group and (f"counted {kind}", name, "") not in self._noted:
            self._noted.add((f"counted {kind}", name, ""))
            count, folder = self._groups.get((kind, *group), (0, os.path.dirname(name)))
            self._groups[(kind, *group)] = count + 1, os.path.commonpath([folder, name])
        return True

    def _note(self, kind: str, name: str, now: str = "", digest: str = "") -> bool:
        if (kind, name, now) in self._noted:
            return False
        self._noted.add((kind, name, now))
        # A file for each process: appends from several machines to one file could be lost.
        notes = os.path.join(self._folder, f"{os.uname().nodename}-{os.getpid()}.notes")
        descriptor = os.open(notes, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o666)
        try:
            os.write(descriptor, json.dumps([kind, name, now, digest]).encode() + b"\n")
        finally:
            os.close(descriptor)
        return True
