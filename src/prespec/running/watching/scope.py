"""Which files are watched, what they are called, and the digest of one."""
# pathlib is too slow for what runs at every open.
# ruff: noqa: PTH110, PTH118, PTH120, PTH122, PTH123

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import Iterable, Iterator

CHUNK_BYTES = 1 << 20
SNIFFED_BYTES = 8000  # git takes a file for text if these hold no NUL
MOST_LISTED = 100  # files of one kind in one top folder; more become one glob
ENVIRONMENT_MARKS = ("pyvenv.cfg", "conda-meta")
PROSE = re.compile(r"(^|/)README[^/]*$|\.(md|ipynb)$")  # an input only if opened or named itself


class Scope:
    def __init__(self, places: dict[str, str], skipped: str, packages: list[str]) -> None:
        """`places` maps each watched folder or file to its name; the workspace's is empty.

        `skipped` matches names that are no inputs. `packages` are folders that hold prespec.
        """
        self._places = sorted(places.items(), key=lambda place: -len(place[0]))
        self._prefixes = tuple(places)
        self._skipped = re.compile(skipped)
        self._core = tuple(f"{package}/" for package in packages)
        self._lab = tuple(f"{core}{part}/" for core in self._core for part in ("lab", "studies"))
        self._in_environment = dict.fromkeys(places, False)

    def name(self, path: str) -> str | None:
        """What a record calls an absolute path, or None if it is not watched."""
        if not path.startswith(self._prefixes):
            return None
        for place, shown in self._places:
            if path == place or path.startswith(place + "/"):
                name = shown + path[len(place) :] if shown else path[len(place) + 1 :]
                is_core = path.startswith(self._core) and not (path + "/").startswith(self._lab)
                if is_core or self._skipped.match(name):
                    return None
                if path != place and self._is_environment(os.path.dirname(path)):
                    return None
                return name
        return None

    def walk(self, folder: str, deep: bool = True) -> Iterator[tuple[str, str]]:
        """The name and path of each watched file under a folder, links followed once."""
        seen, pending = {os.path.realpath(folder)}, [folder]
        while pending:
            try:
                entries = list(os.scandir(pending.pop()))
            except OSError:
                continue
            for entry in entries:
                name = None if entry.name.startswith(".") else self.name(entry.path)
                if name and entry.is_file():
                    yield name, entry.path
                elif name and deep and entry.is_dir() and os.path.realpath(entry.path) not in seen:
                    seen.add(os.path.realpath(entry.path))
                    pending.append(entry.path)

    def group(self, name: str) -> tuple[str, str] | None:
        """The top folder and the suffix of a file that may be counted with others like it."""
        outside = (shown for _, shown in self._places if shown and name.startswith(shown + "/"))
        top = next(outside, None) or (name.partition("/")[0] if "/" in name else None)
        return (top, suffix(name)) if top and not name.endswith(".py") else None

    def _is_environment(self, folder: str) -> bool:
        if folder not in self._in_environment:
            self._in_environment[folder] = self._is_environment(os.path.dirname(folder)) or any(
                os.path.exists(os.path.join(folder, mark)) for mark in ENVIRONMENT_MARKS
            )
        return self._in_environment[folder]


def suffix(name: str) -> str:
    """`.csv`, but nothing for a number such as that of `shard.00017`."""
    found = os.path.splitext(name)[1]
    return found if found[1:2].isalpha() else ""


def stamp(stat: os.stat_result) -> str:
    """What any edit of a file changes."""
    return f"{stat.st_size}-{stat.st_mtime_ns}"


def file_digest(path: str | os.PathLike[str]) -> str:
    with open(path, "rb") as file:
        return digest(iter(lambda: file.read(CHUNK_BYTES), b""))


def digest(chunks: Iterable[bytes]) -> str:
    """SHA-256, with the line ends of text as LF, since git may check them out either way."""
    sha256, is_text, held = hashlib.sha256(), None, b""
    for chunk in chunks:
        if is_text is None:
            is_text = b"\0" not in chunk[:SNIFFED_BYTES]
        if is_text and (held or b"\r" in chunk):
            chunk = (held + chunk).replace(b"\r\n", b"\n")
            chunk, held = (chunk[:-1], b"\r") if chunk.endswith(b"\r") else (chunk, b"")
        sha256.update(chunk)
    sha256.update(held)
    return sha256.hexdigest()
