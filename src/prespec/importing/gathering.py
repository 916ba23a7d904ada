"""Reads everything that one import was given, and checks it all before anything is written."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from prespec.errors import BadInput, unknown
from prespec.importing.cells import label
from prespec.importing.columns import Columns, Vocabulary
from prespec.importing.options import ALL_SEEDS, Options
from prespec.importing.readers import read_table
from prespec.importing.readers.table import Table
from prespec.importing.reported import Report
from prespec.importing.rows import Remarks, RowReader
from prespec.importing.runs import report_of, settled
from prespec.importing.times import zone
from prespec.plan.matching import plain
from prespec.plan.schema import Plan
from prespec.wording import listed, size

MOST_COLUMNS_SHOWN = 8
LARGE_BYTES = 5_000_000  # takes some seconds to read


class Gathering:
    def __init__(self, plan: Plan, options: Options, optional: Iterable[str] = ()) -> None:
        _check(plan, options)
        self.words = Vocabulary(plan, options, optional)
        self.remarks = Remarks()
        self._tables: list[tuple[Table, Columns, str]] = []

    def add_files(self, sources: Mapping[Path, str], say: Callable[[str], None]) -> None:
        read = []
        for path, source in sources.items():
            if path.is_file() and path.stat().st_size > LARGE_BYTES:
                say(f"Reading {path} ({size(path.stat().st_size)}).")
            table = read_table(path, self.words.sought)
            read.append((table, self.add(table, source)))
        found = {name for _, each in read for name in (*each.results, *each.settings, *each.labels)}
        for table, columns in read:
            with _about(table):
                self.words.check(table, columns, found)
            for name, heading in columns.results.items():
                if plain(name) not in plain(heading):
                    self.remarks.notes[f"Read {name} from the column {heading!r}."] = None
        unread = {h: None for _, each in read for h in each.unread if h not in each.names}
        if unread:
            names = listed(map(repr, unread), MOST_COLUMNS_SHOWN)
            self.remarks.notes[f"Not read, since the study does not name them: {names}."] = None

    def add(self, table: Table, source: str) -> Columns:
        with _about(table):
            columns = self.words.match(table)
        self._tables.append((table, columns, source))
        return columns

    def reports(self) -> list[Report]:
        parents = {
            label(columns.label(row, "parent"))
            for table, columns, _ in self._tables
            for row in (table.rows if "parent" in columns.labels else ())
        }
        reports = (
            report_of(self.words, run, source)
            for table, columns, source in self._tables
            for run in RowReader(self.words, table, columns, self.remarks).runs(parents - {""})
        )
        if found := settled(reports, self.words.options.repeats):
            return found
        causes = list(self.left_out()) or ["Every result cell is empty."]
        raise BadInput(f"no planned run was found. {' '.join(causes)}")

    def left_out(self) -> Iterator[str]:
        for why, count in self.remarks.passed_over.items():
            yield f"Passed over {count:,}: {why}."
        if self.remarks.skipped:
            yield f"Skipped {self.remarks.skipped:,} that matched no planned run."


def _check(plan: Plan, options: Options) -> None:
    zone(options.timezone)
    targets = [("--rename", target.partition("/")[0]) for target in options.rename.values()]
    for option, arm in [("--arm", options.arm), *targets]:
        if arm is not None and arm not in plan.arms:
            raise BadInput(f"{option}: {unknown('arm', arm, plan.arms)}")
    if options.seed not in (None, ALL_SEEDS) and not str(options.seed).isdecimal():
        raise BadInput(f"--seed: expected a whole number or `{ALL_SEEDS}`, not {options.seed!r}.")


@contextmanager
def _about(table: Table) -> Iterator[None]:
    try:
        yield
    except BadInput as error:
        raise BadInput(f"{table.name}: {error}") from None
