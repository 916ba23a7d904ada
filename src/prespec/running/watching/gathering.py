"""Decides, from the notes of a run's processes, which files were its inputs and in what version."""

import json
import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from prespec.registry.inputs import LIST, Inputs, covering
from prespec.running.code.closure import script_closure
from prespec.running.watching import scripts
from prespec.running.watching.digests import Today, digest_of, locate
from prespec.running.watching.scope import MOST_LISTED, PROSE, Scope, stamp, suffix

# Python code opens these itself, so in a watched process their mere names say nothing.
OPENED_BY_PYTHON = (".py", ".txt", ".log", ".csv", ".tsv", ".json", ".jsonl", ".yaml", ".yml")
OPENED_BY_PYTHON += (".toml", ".pkl", ".npy", ".npz", ".pt", ".pth", ".png", ".jpg", ".pdf", "")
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
        notes = self._notes
        opened_to_write = notes["wrote"] | notes["updated"]
        touched = [n for n, states in opened_to_write.items() if set(states) != {self._stamp(n)}]
        wrote = self._folded(touched + [n for n in notes["wrote"] if not self._stamp(n)])
        is_own = covering(wrote).match
        read = {n: s for n, s in (notes["updated"] | notes["read"]).items() if any(s)}
        read = _without(read, is_own)
        named = self._in_folders(read, wrote) | notes["named"]
        named = self._in_code(read, named) | named
        named = {name: states for name, states in named.items() if name not in read}
        digests = self._digests(read), self._digests(_without(named, is_own))
        listed = [*notes["listed"], *self._input_folders(read, wrote)]
        for found in digests:
            found.update(self._lists(found, listed))
        return Inputs(
            read=_printable(digests[0] | self._known),
            named=_printable({n: d for n, d in digests[1].items() if n not in digests[0]}),
            wrote=list(_printable({n: "" for n in wrote if "*" in n or self._stamp(n)})),
            changed=list(_printable(dict.fromkeys(self._changes(read | named, is_own), ""))),
            programs=sorted(notes["program"]),
        )

    def _input_folders(self, read: States, wrote: Collection[str]) -> list[str]:
        """The named folders, but for those in which the run wrote and read nothing."""
        return [
            folder
            for folder in self._notes["folder"]
            if any(_under(folder, read)) or not any(_under(folder, wrote))
        ]

    def _in_folders(self, read: States, wrote: Collection[str]) -> States:
        inside = self._notes["inside"]
        names = (n for folder in self._input_folders(read, wrote) for n in _under(folder, inside))
        return {name: inside[name] for name in names}

    def _in_code(self, read: States, named: States) -> States:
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

    def _digests(self, files: States) -> dict[str, str]:
        found = {}
        for name in self._folded(files):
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
        found = {}
        for folder in set(folders):
            names = [name for name in digests if name.rpartition("/")[0] == folder]
            for kind in {suffix(name) for name in names} - {"", ".py"}:
                glob = f"{folder}/*{kind}"
                there = self._today.listing(glob, self._not_inputs)
                old = {name for name, _, status in there if not self._is_fresh(stamp(status))}
                if old.issubset(names):
                    found[LIST + glob] = digest_of(sorted(n for n in names if suffix(n) == kind))
        return found

    def _changes(self, held: Collection[str], is_own: Any) -> list[str]:
        """What changed by an unseen hand, with the files that appeared where the run named."""
        appeared = [name for name in self._notes["absent"] if self._path(name).is_file()]
        for folder in (*self._notes["absent"], *self._notes["folder"]):
            listing = self._today.listing(f"{folder}/", self._not_inputs)
            appeared += [name for name, _, status in listing if self._is_fresh(stamp(status))]
        appeared = [name for name in appeared if name not in held and not is_own(name)]
        return [n for n in (*self._changed, *self._folded(appeared)) if not n.endswith(SOURCE)]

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
        except (OSError, ValueError):
            return ""

    def _stamp_at_start(self, name: str) -> str:
        return "" if self._is_fresh(now := self._stamp(name)) else now

    def _is_fresh(self, stamp: str) -> bool:
        """Whether that state of a file arose after the run began. Some files are dated ahead."""
        return bool(stamp) and self._began_ns < int(stamp.partition("-")[2]) <= self._ended_ns


def _without(files: States, is_own: Any) -> States:
    return {name: states for name, states in files.items() if not is_own(name)}


def _under(folder: str, names: Iterable[str]) -> Iterator[str]:
    return (name for name in names if name.startswith(f"{folder}/"))


def _unknown(stamps: Iterable[str]) -> str:
    """For a version that was gone before it could be hashed. It equals no file's digest."""
    return f"unknown:{digest_of(stamps)}"


def _printable(files: dict[str, str]) -> dict[str, str]:
    return {name.encode(errors="backslashreplace").decode(): files[name] for name in sorted(files)}


def _spelt_in(source: bytes) -> list[str]:
    """The strings in Python source that look like a file's path."""
    return [text for found in SPELT.findall(source) if not PROSE.search(text := os.fsdecode(found))]
