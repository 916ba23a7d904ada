"""Sorts a table's rows by the run that each belongs to, and reads their results."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from itertools import chain
from typing import Any

from prespec.errors import BadInput, unknown
from prespec.importing import cells
from prespec.importing.arms import ArmFinder, Unplanned
from prespec.importing.columns import Columns, Vocabulary, first_cell
from prespec.importing.readers.table import Row, Table
from prespec.importing.reported import RUNNING
from prespec.importing.times import Clock, unix_time
from prespec.plan.matching import plain

STATUS_WORDS = {
    "complete": "finished complete completed success succeeded successful done ok terminated",
    "diverged": "diverged",
    "failed": "failed fail failure crashed crash error errored oom",
    "stopped": "killed stopped pruned cancelled canceled aborted preempted timeout interrupted",
    RUNNING: "running pending queued scheduled waiting paused preempting",
}
STATUSES = {word: status for status, words in STATUS_WORDS.items() for word in words.split()}
WITHIN_A_RUN = ("step", "item", "cluster", "elapsed", "logged")  # labels that change by the row
NESTED = "nested in another run (`--nested` reads these in place of their parents)"


@dataclass(frozen=True, slots=True)
class Identity:
    """What the rows of one run share."""

    subject: str  # an arm, a pair `a:b`, or WHOLE_STUDY
    seed: int | None
    ablation: str
    status: str
    run: str  # its tracker's id
    started: datetime | None


@dataclass(slots=True)
class Entry:
    """One value of one result."""

    where: str
    value: Any
    step: float | None
    item: Any
    cluster: Any


@dataclass
class RunRows:
    """All that one table says of one run."""

    identity: Identity
    table: Table
    where: str
    entries: dict[str, list[Entry]] = field(default_factory=lambda: defaultdict(list))
    settings: dict[tuple[Any, ...], str] = field(default_factory=dict)  # each set, and its place
    keys: tuple[str, ...] = ()  # of those settings
    started: datetime | None = None
    seconds: float = 0
    last_step: float | None = None


@dataclass
class Remarks:
    """What an import did besides reading results."""

    skipped: int = 0
    passed_over: Counter[str] = field(default_factory=Counter)
    notes: dict[str, None] = field(default_factory=dict)


class RowReader:
    def __init__(self, words: Vocabulary, table: Table, columns: Columns, remarks: Remarks) -> None:
        self._words, self._table, self._columns, self._remarks = words, table, columns, remarks
        self._finder = ArmFinder(words, table, columns)
        starts = (columns.label(row, "started") for row in table.rows)
        self._clock = Clock(starts if "started" in columns.labels else (), words.options)
        self._known: dict[tuple[Any, ...], Identity | Unplanned] = {}
        self._kinds: dict[str, tuple[bool, str]] = {}
        self._has_parts = bool({"step", "item"} & columns.labels.keys()) or table.is_log

    def runs(self, parents: set[str]) -> list[RunRows]:
        """`parents` holds the ids of the runs that others are nested in."""
        runs: dict[Identity, RunRows] = {}
        planned: list[tuple[Row, RunRows]] = []
        left_out: list[str] = []
        naming, last_planned = self._naming(), None
        for row in self._table.rows:
            if (named := [*map(row.get, naming)]) == last_planned:  # as along a curve
                planned.append((row, planned[-1][1]))
                continue
            if why := self._why_passed_over(row, parents):
                left_out.append(why)
                continue
            settings = tuple(_text(first_cell(row, h)) for h in self._columns.settings.values())
            identity = self._identity(row, settings)
            if isinstance(identity, Unplanned):
                left_out.append(self._skip(row, identity))
                continue
            if identity not in runs:
                keys = tuple(self._columns.settings)
                runs[identity] = RunRows(identity, self._table, row.where, keys=keys)
            runs[identity].settings.setdefault(settings, row.where)
            planned.append((row, runs[identity]))
            last_planned = named
        counts = Counter(set(left_out) if self._table.is_log else left_out)
        self._remarks.skipped += counts.pop("", 0)
        self._remarks.passed_over += counts
        mark = self._words.options.decimal or self._decimal_mark([row for row, _ in planned])
        for row, run in planned:
            self._add(row, run, mark)
        if self._clock.is_naive and not self._words.options.timezone:
            note = "Start times name no zone, so they were read in this machine's (see --timezone)."
            self._remarks.notes[note] = None
        return list(runs.values())

    def _naming(self) -> list[str]:
        """The headings whose cells decide which run a row belongs to, if to any."""
        columns, within = self._columns, WITHIN_A_RUN if self._has_parts else ()
        labels = (headings for name, headings in columns.labels.items() if name not in within)
        return [*chain(columns.names, *labels, *columns.settings.values())]

    def _why_passed_over(self, row: Row, parents: set[str]) -> str:
        columns, nested = self._columns, self._words.options.nested
        if columns.label(row, "typ") == "baseline":
            return "DVC's baselines"
        if nested and parents and cells.label(columns.label(row, "run")) in parents:
            return "the parents of nested runs"
        return NESTED if not nested and not cells.is_empty(columns.label(row, "parent")) else ""

    def _skip(self, row: Row, cause: Unplanned) -> str:
        """Why an unplanned row is passed over, or "" if it is counted as skipped."""
        is_blank = all(cells.is_empty(row.cells.get(h)) for h in self._columns.results.values())
        if is_blank and not self._table.is_log and not self._columns.label(row, "arm"):
            return "with no arm and no result"
        if self._words.options.skip_unplanned:
            return ""
        raise self._error(row, f"{cause} `--skip-unplanned` leaves out what was not planned.")

    def _identity(self, row: Row, settings: tuple[Any, ...]) -> Identity | Unplanned:
        """Many rows share their labels, so each set of them is looked up once."""
        columns = self._columns
        labels = [_text(columns.label(row, name)) for name in ("arm", "seed", "ablation", "status")]
        run = cells.label(columns.label(row, "run"))
        start = columns.label(row, "started")
        if start is None and not self._has_parts and not run:
            start = unix_time(columns.label(row, "logged"))  # it tells one run from another
        names = tuple(cells.label(row.get(heading)) for heading in columns.names)
        key = (*labels, run, _text(start), () if labels[0] else names, settings)
        if key not in self._known:
            arm, seed, ablation, status = map(cells.label, labels)
            try:
                values = dict(zip(columns.settings, settings, strict=True))
                subject, number = self._finder.find(arm, names, seed, values)
                self._known[key] = Identity(
                    subject,
                    number,
                    self._ablation(subject, ablation),
                    _status(status),
                    run,
                    self._clock.read(start),
                )
            except Unplanned as cause:
                self._known[key] = cause
            except BadInput as error:
                if any(heading in row.cells for heading in columns.results.values()):
                    raise self._error(row, str(error)) from None
                return Unplanned(str(error))  # such as the object that holds a list of runs
        return self._known[key]

    def _ablation(self, subject: str, name: str) -> str:
        valid = [key for key, each in self._words.plan.ablations.items() if each.arm == subject]
        if name in valid or cells.is_empty(name):
            return name if name in valid else ""
        raise Unplanned(unknown(f"ablation of {subject}", name, valid))

    def _decimal_mark(self, rows: list[Row]) -> str:
        headings = [*self._columns.results.values(), *self._columns.labels.get("step", [])]
        texts = (
            (row.where, cell)
            for row in rows
            for heading in headings
            if isinstance(cell := row.cells.get(heading), str)
        )
        try:
            return cells.decimal_mark(texts, self._table.delimiter)
        except BadInput as error:
            raise BadInput(f"{self._table.name}, {error}") from None

    def _add(self, row: Row, run: RunRows, mark: str) -> None:
        columns = self._columns
        step = self._step(row, mark) if "step" in columns.labels else None
        item, cluster = columns.label(row, "item"), columns.label(row, "cluster")
        for name, heading in columns.results.items():
            if (value := self._value(row, name, heading, mark, run.identity.status)) is not None:
                run.entries[name].append(Entry(row.where, value, step, item, cluster))
        if step is not None:
            run.last_step = max(step, run.last_step or 0)
        seconds = self._number(row, "elapsed", mark) or 0
        run.seconds = max(run.seconds, seconds)
        if run.identity.started and "started" in columns.labels:
            run.started = run.identity.started
        elif logged := unix_time(self._number(row, "logged", mark)):
            began = logged - timedelta(seconds=seconds)
            run.started = min(began, run.started or began)

    def _number(self, row: Row, label: str, mark: str) -> float | None:
        cell = self._columns.label(row, label)
        return None if cell is None else cells.number(cell, mark)

    def _step(self, row: Row, mark: str) -> float | None:
        cell = self._columns.label(row, "step")
        step = cells.number(cell, mark)
        if step is None and not cells.is_empty(cell) and plain(str(cell)) != "nan":
            raise self._error(
                row,
                f"its step, {cell!r:.60}, is not a number. Name another column with "
                "`--column step=COLUMN`, or none with `--column step=`.",
            )
        return step

    def _value(self, row: Row, name: str, heading: str, mark: str, status: str) -> Any:
        cell = row.cells.get(heading)
        if status not in ("complete", "diverged"):  # whatever stands in place of its result
            return None if status == RUNNING else cells.number(cell, mark)
        try:
            value = cells.value(cell, mark)
        except ValueError as error:
            raise self._error(row, f"{name}: {error}; found {cell!r:.60}.") from None
        if value is None:
            return None
        is_text = isinstance(value, str)
        if name not in self._kinds:
            self._kinds[name] = is_text, f"{value!r:.60} on {row.where}"
        if self._kinds[name][0] != is_text:
            raise self._error(
                row,
                f"{name} mixes numbers and text: {self._kinds[name][1]}, {value!r:.60} here. "
                "Leave a missing value empty.",
            )
        return value

    def _error(self, row: Row, cause: str) -> BadInput:
        return BadInput(f"{place(self._table, row.where)}: {cause}")


def place(table: Table, where: str) -> str:
    """A log holds one run, so its rows need no place of their own."""
    return table.name if table.is_log else f"{table.name}, {where}"


def _text(cell: Any) -> Any:
    """A cell in a form that can be a dictionary's key."""
    return str(cell) if isinstance(cell, list | dict) else cell


def _status(word: str) -> str:
    if cells.is_empty(word):
        return "complete"
    if status := STATUSES.get(plain(word).removeprefix("trialstate_")):
        return status
    raise BadInput(
        f"the status {word!r:.60} is not known. Write finished, failed, killed or running, or add "
        "`--column status=` if that column does not say how a run ended."
    )
