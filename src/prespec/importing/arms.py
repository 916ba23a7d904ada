"""Which planned run a row belongs to: by its arm column, its name, or its factor's values."""

import re
import reprlib
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from prespec.errors import BadInput, unknown
from prespec.importing.cells import is_empty, label
from prespec.importing.columns import Columns, Vocabulary
from prespec.importing.options import ALL_SEEDS
from prespec.importing.readers.grids import INDEX
from prespec.importing.readers.table import Table
from prespec.plan.matching import agrees, plain
from prespec.wording import listed

WHOLE_STUDY = "*"
# `3`, a spreadsheet's `3.0`, `seed_3` or `Run 3`.
SEED = re.compile(r"(?:(?:seed|run|trial|rep|s)[ _#=-]*)?([0-9]{1,10})(?:[.,]0*)?", re.I)
ONE_RUN_A_ROW = {"status", "started", "logged", "run", "step"}  # labels that only a tracker writes


class Unplanned(BadInput):
    """A row is of no planned run. `--skip-unplanned` leaves it out."""


class ArmFinder:
    def __init__(self, words: Vocabulary, table: Table, columns: Columns) -> None:
        self._words, self._table, self._columns = words, table, columns
        self._plan, self._options = words.plan, words.options
        self._by_plain = {plain(name): name for name in self._plan.arms}
        self._factor = [key for key in words.factor if key in columns.settings]
        self._order = {name: place for place, name in enumerate(self._plan.arms)}
        self._alike = {key: self._by_value(key) for key in self._factor}
        self._having = lru_cache(None, typed=True)(self._arms_having)
        self._are_single_runs = self._look_like_single_runs()

    def find(
        self, arm: str, names: tuple[str, ...], seed: str, settings: Mapping[str, Any]
    ) -> tuple[str, int | None]:
        """The arm, the pair `a:b` or WHOLE_STUDY, and the seed if the row stands for one."""
        seed = "" if is_empty(seed) else seed
        renamed = (self._options.rename.get(each) for each in (arm, *names))
        if target := next(filter(None, renamed), None):
            arm, _, given = target.partition("/")
            seed = given or seed
        if arm == WHOLE_STUDY or arm.count(":") == 1:
            if seed:
                raise BadInput(f"{arm} is not one run, so leave its seed empty.")
            pair = [self._named(each.strip()) for each in arm.split(":") if arm != WHOLE_STUDY]
            return ":".join(pair) or WHOLE_STUDY, None
        arm = self._arm(arm, names, seed, settings)
        return arm, self._seed(arm, seed)

    def _arm(self, arm: str, names: tuple[str, ...], seed: str, settings: Mapping[str, Any]) -> str:
        # A column that is both the arm's and a setting's, as with `--arm-key lr`, holds values.
        holds_values = self._columns.labels.get("arm") in self._columns.settings.values()
        if arm and (plain(arm) in self._by_plain or not holds_values):
            arm = self._named(arm)
            if self._options.arm not in (None, arm):
                raise Unplanned(f"it is of the arm {arm}, but --arm says {self._options.arm}.")
            return arm
        if self._options.arm:
            return self._options.arm
        if named := next((name for name in names if name in self._plan.arms), None):
            return named
        if "arm" in self._columns.labels and not self._factor:
            raise Unplanned("its arm is empty.")
        return self._by_factor(names, seed, settings)

    def _named(self, text: str) -> str:
        if text in self._plan.arms:
            return text
        # `lr0.1` may be the arm lr0_1, but `a+` and `a*` are not the arm a.
        if re.fullmatch(r"\w+([ ./=-]\w+)*", text) and plain(text) in self._by_plain:
            return self._by_plain[plain(text)]
        raise Unplanned(
            f"{unknown('arm', text[:80], self._plan.arms)} If it is one of these, say so with "
            f"`--rename '{text[:80]}=ARM'`."
        )

    def _by_factor(self, names: tuple[str, ...], seed: str, settings: Mapping[str, Any]) -> str:
        having = [self._having(key, settings.get(key)) for key in self._factor]
        common = set.intersection(*sorted(having, key=len)) if having else self._plan.arms
        fitting = sorted(common, key=self._order.__getitem__)
        if not fitting:
            values = ", ".join(f"{key} = {label(settings.get(key))!r:.60}" for key in self._factor)
            raise Unplanned(f"no arm has {values}.")
        if fitting[1:] and (number := SEED.fullmatch(seed)):
            fitting = [a for a in fitting if int(number[1]) in self._plan.arms[a].seeds] or fitting
        if not fitting[1:]:
            return fitting[0]
        if named := next((n for n in names if self._by_plain.get(plain(n)) in fitting), None):
            return self._named(named)
        raise self._undecided(fitting, next(filter(None, names), ""))

    def _arms_having(self, key: str, cell: Any) -> set[str]:
        return {arm for value, arms in self._alike[key] if agrees(value, cell) for arm in arms}

    def _by_value(self, key: str) -> list[tuple[Any, list[str]]]:
        """A factor's values, each with its arms. A grid has far fewer values than arms."""
        found: dict[str, tuple[Any, list[str]]] = {}
        for arm in self._plan.arms:
            value = self._words.configs[arm].get(key)
            found.setdefault(repr(value), (value, []))[1].append(arm)
        return list(found.values())

    def _undecided(self, fitting: list[str], name: str) -> BadInput:
        cause = f"it could be of the arms {listed(fitting)}"
        for heading in self._columns.unread:
            texts = {plain(label(cell)) for cell in self._table.column(heading)}
            if texts & self._by_plain.keys() and heading not in self._columns.names:
                return BadInput(f"{cause}. If {heading!r} says which, add `--arm-key {heading!r}`.")
        absent = [key for key in self._words.factor if key not in self._factor]
        ways = ["name the column of arms with `--arm-key COLUMN`"]
        ways += [f"that of {key} with `--column {key}=COLUMN`" for key in absent[:1]]
        ways += [f"map its name with `--rename '{name}=ARM'`"] if name else []
        text = f"{cause}. To settle it, {', '.join(ways)}, or give one run's arm with `--arm ARM`."
        return Unplanned(text) if name and not self._factor else BadInput(text)

    def _seed(self, arm: str, text: str) -> int | None:
        seeds, given = self._plan.arms[arm].seeds, self._options.seed
        if text and given == ALL_SEEDS:
            raise BadInput(f"it has the seed {text!r}, so it cannot stand for all of them.")
        if given == ALL_SEEDS:
            return None
        if not (text or given):
            if not self._are_single_runs:
                return None
            if seeds[1:]:
                raise self._seedless(arm)
            return seeds[0]
        number = SEED.fullmatch(text or str(given))
        if not number or int(number[1]) not in seeds:
            raise Unplanned(
                f"{arm} has no seed {text or given!r:.60}. Its planned seeds are "
                f"{reprlib.repr(seeds)}."
            )
        if given and int(given) != int(number[1]):
            raise Unplanned(f"it has the seed {text}, but --seed says {given}.")
        return int(number[1])

    def _look_like_single_runs(self) -> bool:
        """If not, a row with no seed stands for its whole arm."""
        labels = self._columns.labels
        if self._options.arm or self._table.is_log or ONE_RUN_A_ROW & labels.keys():
            return True
        several = any(arm.seeds[1:] for arm in self._plan.arms.values())
        if not several or "seed" in labels:
            return False
        return any(None not in seeds for seeds in self._seeds_by_column().values()) or any(
            "seed" in plain(heading).split("_") for heading in self._columns.unread
        )

    def _seeds_by_column(self) -> dict[str, set[int | None]]:
        """The planned seeds in each column that is not read, with None for any other cell."""
        planned = {seed for arm in self._plan.arms.values() for seed in arm.seeds}

        def seed(cell: Any) -> int | None:
            found = SEED.fullmatch(label(cell))
            return int(found[1]) if found and int(found[1]) in planned else None

        headings = (heading for heading in self._columns.unread if heading != INDEX)
        return {heading: set(map(seed, self._table.column(heading))) for heading in headings}

    def _seedless(self, arm: str) -> BadInput:
        cause = f"{arm} has several seeds, and nothing says which this is."
        if "seed" in self._columns.labels:
            return Unplanned(cause)
        counts = {h: len(seeds - {None}) for h, seeds in self._seeds_by_column().items()}
        heading = max(filter(counts.get, counts), key=counts.__getitem__, default="COLUMN")
        return BadInput(
            f"{cause} Name the column of seeds with `--seed-key {heading!r}`, "
            f"give one run's seed with `--seed N`, or add `--seed {ALL_SEEDS}` if each row is a "
            "mean over the seeds."
        )
