"""Says where a result that a run lacks does appear, and the `collect` line that would read it."""

import json
import os
import re
from collections.abc import Iterator, Mapping
from itertools import chain, islice
from pathlib import Path

from prespec import layout
from prespec.errors import BadInput
from prespec.importing import cells
from prespec.importing.readers import TEXT_TABLES, read_table
from prespec.importing.readers.logs import is_log
from prespec.importing.readers.table import Sought
from prespec.plan.matching import plain
from prespec.running.scripts.output import Output, Pattern
from prespec.running.scripts.places import Places
from prespec.wording import listed

MOST_NAMES = 4
MOST_PLACES = 2  # for each name
MOST_FILES_LISTED = 20_000
MOST_FILES_READ = 20
CLOCK_SLACK_SECONDS = 0.02  # a file's time is coarser than the clock's
NOT_SEARCHED = {layout.REGISTRY, layout.CARDS, layout.ARTIFACTS, "node_modules", "__pycache__"}
OWN_DATA = {Path(each) for each in (layout.RUNS, layout.POOLS, layout.STREAMS, layout.METRICS)}


def explain(
    lacking: list[str], faults: Mapping[str, str], logged: list[str], output: Output, places: Places
) -> str:
    keys = dict(_keys_by_file(places, lacking))
    sentences = []
    for name in lacking[:MOST_NAMES]:
        found = [*_in_metrics(name, logged), *_in_files(name, keys), *_in_output(name, output)]
        causes = [faults[name].rstrip(".")] if name in faults else []
        causes += found[:MOST_PLACES] or ([] if causes else [_nowhere(logged)])
        sentences.append(f"{name}: {'; '.join(causes)}")
    return ". ".join(sentences)


def _nowhere(logged: list[str]) -> str:
    metrics = f"logged only {listed(logged, 8)}" if logged else "logged no metric"
    return f"no number has that name in its output or its files, and it {metrics} to MLflow"


def _in_metrics(name: str, logged: list[str]) -> Iterator[str]:
    for metric in _mentioning(name, [each for each in logged if each != name]):
        yield f"it logged {metric}, which {_line(name, metric=metric)} would read"


def _in_files(name: str, keys: Mapping[str, list[str]]) -> Iterator[str]:
    for file, found in keys.items():
        for key in _mentioning(name, found):
            yield f"{file} has {key}, which {_line(name, file=file, key=key)} would read"


def _in_output(name: str, output: Output) -> Iterator[str]:
    if found := output.mentions.get(name):
        words, gap = (re.sub(r"([^\w\s:=/,-])", r"\\\1", part) for part in found.groups())
        # `(\S+)` keeps a number such as 1,234.5 whole, but would take a unit with it.
        trial = Pattern(r"^(\S+)")
        trial.add([found.string[found.end() :]])
        is_whole = trial.points and not isinstance(trial.points[0][1], str)
        pattern = words + re.sub(r"\s+", r"\\s*", gap) + (r"(\S+)" if is_whole else r"([-+.\de]+)")
        printed = found.string[max(0, found.start() - 20) : found.end() + 20].strip()
        quoted = pattern.replace("'", "''")
        line = f"`collect: {{{name}: {{output: '{quoted}'}}}}`"
        yield f"it printed {printed!r}, which {line} would read"


def _mentioning(name: str, keys: list[str]) -> list[str]:
    """Those that have all the name's words, shortest first."""
    words = plain(name).split("_")
    found = [key for key in keys if all(word in plain(key) for word in words)]
    return sorted(found, key=len)


def _line(name: str, **entry: str) -> str:
    pairs = (f"{key}: {json.dumps(text, ensure_ascii=False)}" for key, text in entry.items())
    return f"`collect: {{{name}: {{{', '.join(pairs)}}}}}`"


def _keys_by_file(places: Places, lacking: list[str]) -> Iterator[tuple[str, list[str]]]:
    """The keys that hold numbers in what it wrote, by the `file` that would name it."""
    listed_files = islice(chain(_walk(places.dir), _walk(Path())), MOST_FILES_LISTED)
    readable = (each for each in listed_files if is_log(each) or each.suffix in TEXT_TABLES)
    since = places.began - CLOCK_SLACK_SECONDS
    fresh = (each for each in readable if each.exists() and each.stat().st_mtime >= since)
    for file in islice(fresh, MOST_FILES_READ):
        try:
            table = read_table(file, Sought(lacking))
        except BadInput:
            continue
        numeric = {
            key: None
            for row in table.rows[-1000:]
            for key, cell in row.cells.items()
            if cells.number(cell) is not None
        }
        yield _named(file, places.dir), list(numeric)


def _named(file: Path, own: Path) -> str:
    """A folder that the script numbers or dates, such as `version_3`, differs in the next run."""
    parts = ["{dir}", *file.relative_to(own).parts] if file.is_relative_to(own) else file.parts
    if is_log(file):
        return parts[0] if parts[1:] else "*.tfevents.*"
    return "/".join(re.sub(r"\d[\d_:.T-]*\d|\d", "*", part) for part in parts)


def _walk(root: Path) -> Iterator[Path]:
    for folder, inner, names in os.walk(root):
        is_environment = "pyvenv.cfg" in names or "conda-meta" in inner
        if is_environment or Path(folder) in OWN_DATA:
            inner.clear()
            continue
        inner[:] = sorted(n for n in inner if not n.startswith(".") and n not in NOT_SEARCHED)
        yield from (Path(folder, name) for name in sorted(names))
