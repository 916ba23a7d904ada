"""What a run read, and which version of each file several records hold.

A name is a path from the workspace root, or a path outside it as the plan spells it. It can also be
a folder (`conf/`), a glob that stands for many files (`images/**/*.jpg`), the names that a glob
finds (`list:data/*.csv`), or a module from outside the workspace (`module:shared.models`).
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cache
from typing import TYPE_CHECKING

from prespec.plan.schema import Frozen

if TYPE_CHECKING:
    from prespec.registry.formats import Record

LIST = "list:"
MODULE = "module:"
LAB = ("prespec.lab", "prespec.studies")
_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*"}

Digests = tuple[tuple[str, str], ...]  # each with its name


class Inputs(Frozen):
    read: dict[str, str] = {}  # digests of what it was seen to open, as each was at that moment
    named: dict[str, str] = {}  # of what it only named, which native code may have opened
    wrote: list[str] = []
    changed: list[str] = []  # while it ran, and no one saw by whose hand
    programs: list[str] = []  # that it started, whose own reading could not be watched

    @property
    def files(self) -> dict[str, str]:
        return self.named | self.read


def covering(globs: Iterable[str]) -> re.Pattern[str]:
    """Matches the paths that these name, and all that lies under them."""
    spelt = (
        "".join(_WILDCARDS.get(part) or re.escape(part) for part in re.split(r"(\*\*/?|\*)", glob))
        for glob in (each.removeprefix("./").rstrip("/") for each in globs)
    )
    return re.compile(f"(?:{'|'.join(spelt) or '(?!)'})(?:/|$)")


def anywhere(globs: Iterable[str]) -> list[str]:
    """As git reads them: `*.log`, which has no slash, holds in every folder."""
    return [glob if "/" in glob else f"**/{glob}" for glob in globs]


def is_core(module: str) -> bool:
    """Whether it is prespec itself, which is a library wherever it lies."""
    return module.partition(".")[0] == "prespec" and not module.startswith(LAB)


def as_listed(code: Mapping[str, str], listed: Collection[str]) -> dict[str, str]:
    """Today's digests of code, under those of an unwatched record's names that they have.

    Such a record knew a script by its base name, so one that several share cannot be matched.
    """
    bases = Counter(name.rpartition("/")[2] for name in code)
    short = {b: digest for name, digest in code.items() if bases[b := name.rpartition("/")[2]] == 1}
    return {name: digest for name, digest in (short | dict(code)).items() if name in listed}


class Versions:
    """The inputs of some records, without what any of those runs produced.

    A file that `declared` names is an input even so.
    """

    def __init__(self, records: Sequence[Record], declared: Collection[str] = ()) -> None:
        self._declared = declared
        self._listed = {
            name for r in records if r.code and not r.inputs for name in r.code.files
        }  # by runs that nobody watched, which are compared on this alone
        watched = [record.inputs for record in records if record.inputs]
        self._read = {name for each in watched for name in each.read}
        self._wrote = _Names({name for each in watched for name in each.wrote})
        self._appeared = _Names(
            {name for each in watched for name in set(each.changed).difference(each.files)}
        )
        ended = [record.inputs for record in records if record.inputs and record.ended]
        changed = Counter(name for each in ended for name in each.changed)
        still = {n for each in ended if changed for n in each.files.keys() - set(each.changed)}
        self._always_changed = _Names({n for n in changed if changed[n] > 1 and n not in still})
        self.is_output, self._joined = cache(self._is_output), cache(self._join)
        self._by_id: dict[str, dict[str, str]] = {}

    def of(self, record: Record) -> dict[str, str]:
        """The digest of each of its inputs, pools and streams among them.

        Records that read the same share one dictionary, which makes a sweep quick to compare.
        """
        if record.id not in self._by_id or not record.id:
            code = record.code.files if record.code and self._listed else {}
            files = record.inputs.files if record.inputs else {}
            parts = (tuple(each.items()) for each in (code, files, record.data))
            self._by_id[record.id] = self._joined(*parts)
        return self._by_id[record.id]

    def _join(self, code: Digests, files: Digests, data: Digests) -> dict[str, str]:
        listed = as_listed(dict(code), self._listed).items()
        return (
            {name: digest for name, digest in listed if not is_core(name)}
            | {name: digest for name, digest in files if not self.is_output(name)}
            | dict(data)
        )

    def _is_output(self, name: str) -> bool:
        """Native code writes unseen. Its output changes in every run, or appears unread."""
        if name in self._declared:
            return False
        if self._wrote.overlap(name) or self._always_changed.overlap(name):
            return True
        return name not in self._read and self._appeared.overlap(name)


def differing(first: Record, second: Record) -> list[str]:
    """The files that two records read in different versions."""
    return disputed(map(Versions([first, second]).of, [first, second]))


def disputed(inputs: Iterable[Mapping[str, str]]) -> list[str]:
    """The files that have more than one digest among these."""
    distinct = {id(each): each for each in inputs}.values()
    versions = Counter(name for name, _ in {pair for each in distinct for pair in each.items()})
    return sorted(name for name, count in versions.items() if count > 1)


class _Names:
    def __init__(self, names: set[str]) -> None:
        self._names = names
        self._globs = covering(name for name in names if _is_many(name))

    def overlap(self, name: str) -> bool:
        path = name.removeprefix(LIST)
        if path in self._names or self._globs.match(path):
            return True
        return _is_many(path) and any(map(covering([path]).match, self._names))


def _is_many(name: str) -> bool:
    return "*" in name or name.endswith("/")
