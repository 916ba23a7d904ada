"""Decides, from the notes of a run's processes, which files were its inputs and in what version."""

import json
import os
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from itertools import filterfalse
from pathlib import Path
from typing import Any

from prespec.registry.inputs import LIST, Inputs, covering
from prespec.running.code.closure import script_closure
from prespec.running.watching import scripts
from prespec.running.watching.digests import Today, digest_of, locate
from prespec.running.watching.scope import MOST_LISTED, PROSE, Scope, stamp, suffix

# Python code opens these itself, so in a watched process their mere names say nothing.
OPENED_BY_PYTHON = (
    *(".py", ".txt", ".log", ".csv", ".tsv", ".json", ".jsonl", ".yaml", ".yml", ".toml"),
    *(".pkl", ".npy", ".npz", ".pt", ".pth", ".png", ".jpg", ".pdf"),
)
SPELT = re.compile(rb"""["']([^"'\n\0{}]{1,200}\.[A-Za-z]\w{0,11})(?=["'])""")
SOURCE = (".py", *scripts.SUFFIXES)  # no run is thought to write these unseen

States = dict[str, dict[str, str]]  # for each file, its digest by each stamp that it was seen with


class Gathering:
    def __init__(self, settings: dict[str, Any], folder: Path) -> None:
        self._root, self._known = Path(settings["root"]), settings["known"]
        self._scope, self._not_inputs = Scope(**settings["scope"]), settings["not_inputs"]
        self._today = Today(self._root)
        self._began_ns = (folder / "began").stat().st_mtime_ns
        (folder / "ended").touch()  # both by the file system's clock
        self._ended_ns = (folder / "ended").stat().st_mtime_ns
        self._changed: set[str] = set()
        self._notes: dict[str, States] = defaultdict(lambda: defaultdict(dict))
        for path in folder.glob("*.notes"):
            for line in path.read_bytes().splitlines():
                with suppress(ValueError):  # cut short by a kill
                    kind, name, then, digest = json.loads(line)
                    self._notes[kind][name][then] = digest

    def inputs(self) -> Inputs:
        notes, wrote = self._notes, self._written()
        is_own = covering(wrote).match
        opened = {
            n: states for n, states in (notes["updated"] | notes["read"]).items() if any(states)
        }
        folders = self._input_folders([name for name in opened if not is_own(name)], wrote)
        inside = {n: notes["inside"][n] for each in folders for n in _under(each, notes["inside"])}
        mentioned = self._in_code(opened) | inside | notes["named"]
        read = self._digests(opened, is_own)
        named = self._digests(
            mentioned, lambda name: is_own(name) or name in read or name in opened
        )
        read |= self._lists(read, [*notes["listed"], *folders]) | self._known
        named = self._lists(read | named, folders) | named
        appeared = [n for n in self._appeared() if not (n in opened or n in mentioned or is_own(n))]
        changed = [n for n in (*self._changed, *self._folded(appeared)) if not n.endswith(SOURCE)]
        return Inputs(
            read={_printable(name): read[name] for name in sorted(read)},
            named={_printable(name): named[name] for name in sorted(named.keys() - read)},
            wrote=sorted(_printable(name) for name in wrote if "*" in name or self._stamp(name)),
            changed=sorted(map(_printable, changed)),
            programs=sorted(map(_printable, notes["program"])),
        )

    def _written(self) -> list[str]:
        """What it opened for writing and changed, even if that is gone now."""
        opened = self._notes["wrote"] | self._notes["updated"]
        return self._folded(
            name
            for name, states in opened.items()
            if not self._stamp(name) or set(states) != {self._stamp(name)}
        )

    def _input_folders(self, read: Collection[str], wrote: Collection[str]) -> list[str]:
        """The named folders, but for those in which the run wrote and read nothing."""
        return [
            folder
            for folder in self._notes["folder"]
            if any(_under(folder, read)) or not any(_under(folder, wrote))
        ]

    def _in_code(self, read: States) -> States:
        """What Python that ran unwatched can import, and the files that any Python code spells."""
        unwatched = [name for name in self._notes["named"] if name.endswith(".py")]
        unwatched = [name for name in unwatched if name not in read and self._stamp(name)]
        hidden = {
            file
            for name in unwatched
            for file in script_closure(self._path(name), [self._root]).files.values()
        }
        paths = set(hidden)
        for file in hidden | {self._path(name) for name in read if name.endswith(".py")}:
            with suppress(OSError):
                for text in _spelt_in(file.read_bytes()):
                    if file in hidden or suffix(text) not in OPENED_BY_PYTHON:
                        paths |= {self._root / text, file.parent / text}
        names = (self._scope.name(os.path.normpath(p)) for p in paths if os.path.isfile(p))  # noqa: PTH113
        for name in unwatched:
            self._notes["program"][f"python {name}"] = {}
        return {name: {self._stamp_at_start(name): ""} for name in names if name}

    def _digests(self, files: States, is_left_out: Callable[[str], object]) -> dict[str, str]:
        found = {}
        for name in filterfalse(is_left_out, self._folded(files)):
            if name in files:
                found[name] = self._of_file(name, files[name])
                continue
            listing = self._today.listing(name, self._not_inputs)
            now = {each: stamp(status) for each, _, status in listing}
            seen = filter(covering([name]).match, files)
            moved = [
                each for each in seen if set(files[each]) != {now.get(each, self._stamp(each))}
            ]
            if moved or any(map(self._is_fresh, now.values())):
                self._changed.add(name)
                found[name] = _unknown(now.values())
            else:
                found[name] = self._today.of_listing(listing)
        return found

    def _of_file(self, name: str, states: dict[str, str]) -> str:
        """A file that was read again after an edit has a version of its own."""
        now = self._stamp(name)
        is_named = name not in self._notes["read"]
        if any(map(self._is_fresh, [*states, now] if is_named else states)):
            self._changed.add(name)
        digests = {
            digest or (then == now and self._today.digest(name)) or _unknown([then, now])
            for then, digest in states.items()
        }
        return digests.pop() if len(digests) == 1 else digest_of(sorted(digests))

    def _lists(self, digests: Collection[str], folders: Iterable[str]) -> dict[str, str]:
        """Where a run took every file of a kind from a folder, one more would change its data."""
        found, by_folder = {}, defaultdict(list)
        for name in (name for name in digests if not name.startswith(LIST)):
            by_folder[name.rpartition("/")[0]].append(name)
        for folder in set(folders):
            names = by_folder.get(folder, [])
            for kind in {suffix(name) for name in names} - {"", ".py"}:
                glob = f"{folder}/*{kind}"
                there = self._today.listing(glob, self._not_inputs)
                old = {name for name, _, status in there if not self._is_fresh(stamp(status))}
                if old.issubset(names):
                    found[LIST + glob] = digest_of(sorted(n for n in names if suffix(n) == kind))
        return found

    def _appeared(self) -> list[str]:
        """The files that were made, while it ran, at or under the paths that it named."""
        found = [name for name in self._notes["absent"] if os.path.isfile(self._path(name))]  # noqa: PTH113
        for folder in (*self._notes["absent"], *self._notes["folder"]):
            if os.path.isdir(self._path(folder)):  # noqa: PTH112  (Path's fails on a long text)
                listing = self._today.listing(f"{folder}/", self._not_inputs)
                found += [name for name, _, status in listing if self._is_fresh(stamp(status))]
        return found

    def _folded(self, names: Iterable[str]) -> list[str]:
        """The names, with a glob in place of each great number of like files."""
        groups = defaultdict(set)
        for name in names:
            groups[self._scope.group(name)].add(name)
        found = list(groups.pop(None, ()))
        for group, members in groups.items():
            if group and len(members) > MOST_LISTED:
                members = {f"{os.path.commonpath(list(members))}/**/*{group[1]}"}
            found += members
        return found

    def _path(self, name: str) -> Path:
        return Path(locate(self._root, name))

    def _stamp(self, name: str) -> str:
        try:
            return stamp(self._path(name).stat())
        except OSError, ValueError:
            return ""

    def _stamp_at_start(self, name: str) -> str:
        return "" if self._is_fresh(now := self._stamp(name)) else now

    def _is_fresh(self, stamp: str) -> bool:
        """Whether that state of a file arose after the run began. Some files are dated ahead."""
        return bool(stamp) and self._began_ns < int(stamp.partition("-")[2]) <= self._ended_ns


def _under(folder: str, names: Iterable[str]) -> Iterator[str]:
    return (name for name in names if name.startswith(f"{folder}/"))


def _unknown(stamps: Iterable[str]) -> str:
    """For a version that was gone before it could be hashed. It equals no file's digest."""
    return f"unknown:{digest_of(stamps)}"


def _printable(name: str) -> str:
    return name.encode(errors="backslashreplace").decode()


def _spelt_in(source: bytes) -> list[str]:
    """The strings in Python source that look like a file's path."""
    return [text for found in SPELT.findall(source) if not PROSE.search(text := os.fsdecode(found))]
