"""What a study file may say, and the resolved plan that a lock freezes."""

import keyword
import re
from collections.abc import Mapping
from itertools import product
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from prespec.plan.beacon import BeaconSetting
from prespec.plan.collect import Arguments, Collect, Outputs
from prespec.plan.configs import merge, nested
from prespec.plan.grid import cells
from prespec.plan.keys import RunKey

MAX_RUNS = 100_000


def check_name(name: str) -> str:
    """Studies, scales, arms, pools and streams name folders, so their names cannot be paths."""
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]{0,63}", name):
        raise ValueError(
            f"{name!r} is not a name: use a letter, then up to 63 letters, digits, '_' or '-'"
        )
    return name


def _check_identifier(name: str) -> str:
    if not (name.isascii() and name.isidentifier()) or keyword.iskeyword(name):
        raise ValueError(f"a claim could not spell {name!r}: use letters, digits and '_'")
    return name


def _check_import_path(path: str) -> str:
    if not re.fullmatch(r"\w+(\.\w+)*:\w+", path):
        raise ValueError(f"expected module:function, such as train:run, but found {path!r}")
    return path


def _check_criterion(text: str) -> str:
    if not (found := re.fullmatch(r"\s*(min|max)\s*\(\s*([A-Za-z_]\w*)\s*\)\s*", text, re.ASCII)):
        raise ValueError(f"expected min(RESULT) or max(RESULT), but found {text!r}")
    return f"{found[1]}({found[2]})"


def _check_distinct(values: list[Any]) -> list[Any]:
    if len(set(values)) < len(values):
        raise ValueError("a value is listed twice")
    return values


Name = Annotated[str, AfterValidator(check_name)]
Identifier = Annotated[str, AfterValidator(_check_identifier)]
Identifiers = Annotated[list[Identifier], AfterValidator(_check_distinct)]
ImportPath = Annotated[str, AfterValidator(_check_import_path)]
Arms = Annotated[list[str], Field(min_length=1), AfterValidator(_check_distinct)]
Seed = Annotated[int, Field(ge=0, lt=2**32, strict=True)]
Seeds = Annotated[list[Seed], Field(min_length=1), AfterValidator(_check_distinct)]
Levels = dict[str, Annotated[list[Any], Field(min_length=1)]]
Criterion = Annotated[str, AfterValidator(_check_criterion)]
Origin = Literal["own", "transcribed"]


class Frozen(BaseModel):
    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        defer_build=True,
        coerce_numbers_to_str=True,
        validate_by_name=True,
        serialize_by_alias=True,
    )


class Gate(Frozen):
    """A check on the runs. It flags arms or voids predictions, and never filters."""

    check: str = Field(description="A claim. With `arm.RESULT` in it, each arm is checked.")
    says: str = ""
    over: str = Field("arms", description="The group whose arms `arm` stands for.")
    voids: list[str] = Field([], description="Predictions and forecasts that a failure voids.")


class Prediction(Frozen):
    """A claim with a probability."""

    p: float = Field(ge=0, le=1, strict=True, description="The probability that the claim holds.")
    claim: str | list[str] = Field(description="An expression, or clauses that must all hold.")
    says: str = Field("", description="A caption. Only the claim is scored.")
    half_credit: bool = Field(False, description="Score 0.5 when only some clauses hold.")
    effect: float | None = Field(
        None, gt=0, description="For `check`: how far inside the boundary the truth should lie."
    )
    origin: Origin = Field("own", description="`transcribed` if its outcome is already known.")
    author: str = ""

    @property
    def clauses(self) -> list[str]:
        return [self.claim] if isinstance(self.claim, str) else self.claim


class Forecast(Frozen):
    """A point and a band for one number."""

    of: str = Field(description="An expression, such as `attention.ppl`.")
    point: float
    band: tuple[float, float]
    says: str = ""
    origin: Origin = "own"
    author: str = ""

    @model_validator(mode="after")
    def _point_is_in_band(self) -> Self:
        if not self.band[0] <= self.point <= self.band[1]:
            raise ValueError(f"the point {self.point} is outside its band {list(self.band)}")
        return self


class Ranking(Frozen):
    """The predicted order of arms, best first."""

    result: str
    order: Arms
    higher_is_better: bool = False


class Gap(Frozen):
    """A difference to report: the second arm's result minus the first's."""

    start: str = Field(alias="from")
    end: str = Field(alias="to")
    result: str
    prices: str = ""


class Ablation(Frozen):
    """A mechanism switched off in a trained arm, and the arm trained without it."""

    arm: str
    result: str
    without: str
    says: str = ""


class Arm(Frozen):
    """An arm with its whole config."""

    about: str
    parent: str | None
    seeds: list[int]
    results: list[str]  # the study's, then its own
    unshared: dict[str, str]
    config: dict[str, Any]
    cell: dict[str, Any] | None = None  # its level of each of the grid's keys

    @property
    def pool(self) -> str | None:
        return _name_or_none(self.config.get("pool"))

    @property
    def stream(self) -> str | None:
        return _name_or_none(self.config.get("stream"))


def _name_or_none(value: Any) -> str | None:
    return value if isinstance(value, str) else None


class Search(Frozen):
    """Candidates that run on the first of `arms`. All of `arms` then run with the winner."""

    arms: list[str]
    over: Levels
    by: str
    seeds: list[int]
    config: dict[str, Any]

    @property
    def result(self) -> str:
        return self.by[4:-1]

    @property
    def lowest_wins(self) -> bool:
        return self.by.startswith("min")

    @property
    def candidates(self) -> dict[str, dict[str, Any]]:
        return cells(self.over)


class Required(NamedTuple):
    """What a run must leave to be complete."""

    results: list[str]
    curves: list[str]
    files: list[str]


class Design(Frozen):
    """What a study file and its resolved plan have in common."""

    title: str
    question: str = Field("", description="What the study asks, in a paragraph.")
    entry: ImportPath | None = Field(None, description="module:function(config, ctx).")
    command: list[str] | None = Field(
        None, min_length=1, description="A program and its arguments, in place of `entry`."
    )
    arguments: Arguments = Field(
        default_factory=Arguments, description="How `command` takes its settings."
    )
    collect: dict[Identifier, Collect] = Field({}, description="Where `command` leaves a result.")
    outputs: Outputs = None
    compare: ImportPath | None = Field(None, description="module:function(runs, ctx).")
    source: str | None = Field(None, description="A citation. This scale is imported, not run.")
    threads: int = Field(1, ge=1, description="CPU threads for each run.")
    processes: int = Field(1, ge=1, description="torchrun processes for each run, on each node.")
    nodes: int = Field(1, ge=1, description="Machines for each run, within a Slurm job.")
    config: dict[str, Any] = Field({}, description="The settings that every arm starts from.")
    time_limit: Annotated[float, Field(gt=0)] | None = Field(
        None, description="Seconds after which an attempt is ended."
    )
    inputs: list[str] = Field([], description="Files and folders that the lock itself hashes.")
    not_inputs: list[str] = Field([], description="Patterns of files that do not matter to a run.")
    streams: dict[Name, dict[str, Any]] = Field({}, description="Orders over the pool, by name.")
    factor: list[str] = Field([], description="The dotted keys in which arms may differ.")
    grid: Levels = Field({}, description="Levels by dotted key. Each combination is an arm.")
    groups: dict[Identifier, Arms] = Field({}, description="Named lists of arms, for claims.")
    results: Identifiers = Field(
        min_length=1, description="What every run must report. The first is the headline."
    )
    files: list[str] = Field([], description="Files that every run must leave in ctx.dir.")
    curves: list[str] = Field([], description="Curves that every run must log.")
    study_results: Identifiers = Field([], description="Results about the whole study.")
    pair_results: Identifiers = Field([], description="Results about a pair of arms.")
    references: dict[Identifier, float] = Field({}, description="Constants, read as ref.NAME.")
    seed_band: dict[str, Annotated[float, Field(ge=0)]] = Field(
        {}, description="A result's expected standard deviation over seeds."
    )
    confidence: float = Field(0.95, ge=0.5, lt=1, description="The level of every interval.")
    pooled_noise: dict[str, Literal["linear", "log"]] = Field(
        {}, description="Results whose noise all arms estimate together, with its scale."
    )
    families: dict[Name, Arms] = Field({}, description="Predictions corrected together (Holm).")
    gates: dict[Name, Gate] = {}
    predictions: dict[Name, Prediction] = {}
    forecasts: dict[Name, Forecast] = {}
    ranking: Ranking | None = None
    gaps: list[Gap] = Field([], description="By default, each arm against its parent.")
    ablations: dict[Identifier, Ablation] = {}
    beacon: BeaconSetting = None
    pilots: list[str] = Field([], description="The runs that chose the settings before freezing.")


class Plan(Design):
    """One study at one scale, with nothing left to resolve."""

    study: str
    scale: str
    arms: dict[str, Arm]
    pools: dict[str, dict[str, Any]]
    searches: dict[str, Search] = {}  # by the arm on which each runs

    @property
    def runs(self) -> list[tuple[str, int]]:
        """Every planned run of an arm, as (arm, seed)."""
        return [(name, seed) for name, arm in self.arms.items() for seed in arm.seeds]

    @property
    def is_runnable(self) -> bool:
        return not self.source and bool(self.entry or self.command)

    def members(self, group: str) -> list[str]:
        return list(self.arms) if group == "arms" else self.groups[group]

    def search_of(self, arm: str) -> Search | None:
        shared = (search for search in self.searches.values() if arm in search.arms)
        return self.searches.get(arm) or next(shared, None)

    def search_runs(self, arm: str) -> list[RunKey]:
        """The runs that must count before this arm's can start."""
        if not (search := self.search_of(arm)):
            return []
        pairs = product(search.candidates, search.seeds)
        return [RunKey("search", search.arms[0], seed, candidate) for candidate, seed in pairs]

    def has(self, key: RunKey) -> bool:
        if key.is_arm:
            return key.arm in self.arms and key.seed in (None, *self.arms[key.arm].seeds)
        return key.is_study or key in self.search_runs(key.arm)

    def config_of(self, key: RunKey, tuned: Mapping[str, Any] | None = None) -> dict[str, Any]:
        """A run's whole config. `tuned` holds the settings that won its arm's search."""
        if key.is_study:
            return {}
        config = self.arms[key.arm].config
        if key.purpose == "search":
            search = self.searches[key.arm]
            config, tuned = merge(config, search.config), search.candidates[key.candidate]
        return merge(config, nested(tuned)) if tuned else config

    def required(self, key: RunKey) -> Required:
        if key.is_study:
            return Required(self.study_results, [], [])
        if key.purpose == "search":
            return Required([self.searches[key.arm].result], [], [])
        return Required(self.arms[key.arm].results, self.curves, self.files)

    def recipe(self, key: RunKey) -> dict[str, Any] | None:
        """All that decides a run but its seed. It counts only while this stays as it was."""
        if not self.has(key):
            return None
        if key.is_study:
            return {"program": self.compare}
        arm, search = self.arms[key.arm], self.search_of(key.arm)
        results = self.required(key).results
        return {
            "config": self.config_of(key),
            "search": [self.recipe(each) for each in self.search_runs(key.arm)]
            if key.is_arm
            else [],
            "choice": (search.by, search.seeds) if search and key.is_arm else None,
            "pool": self.pools.get(arm.pool or ""),
            "stream": self.streams.get(arm.stream or ""),
            "program": self.entry or self.command,
            "arguments": self.arguments.model_dump(exclude={"changed"}),
            "collect": {name: self.collect[name] for name in results if name in self.collect},
            "threads": self.threads,
            "ranks": self.processes * self.nodes,
        }

    def data_keys(self, name: str) -> list[str]:
        """The keys of an arm's data in `Lock.data` and `Record.data`."""
        arm = self.arms[name]
        pool = [f"pools/{arm.pool}"] if arm.pool in self.pools else []
        return pool + ([f"streams/{arm.stream}"] if arm.stream in self.streams else [])
