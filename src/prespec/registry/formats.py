"""The kinds of file in the registry: locks, run records, their evidence, and trials."""

from datetime import UTC, datetime
from typing import Any, Literal

from pydantic import AwareDatetime, Field

from prespec.plan.keys import RunKey
from prespec.plan.schema import Frozen, Plan
from prespec.registry.inputs import Inputs
from prespec.registry.items import ItemsFile

FORMAT = 2

# A number that is not finite is stored as null.
Value = int | float | str | list[int | float | None] | None
Kind = Literal["measured", "reported"]
Status = Literal["complete", "diverged", "incomplete", "failed", "stopped"]


def now() -> datetime:
    return datetime.now(UTC)


class Stored(Frozen):
    """A file in the registry."""

    format: int = FORMAT


class Sealed(Stored):
    """A file whose name ends in the start of its own SHA-256."""

    id: str = Field("", exclude=True)  # that start; set on reading and writing
    path: str = Field("", exclude=True)  # relative to registry/STUDY/SCALE/

    @property
    def name(self) -> str:
        """Its file's name, without the folder and the suffix."""
        return self.path.partition("/")[2].removesuffix(".json")


class EarlierRuns(Frozen):
    """Runs of an arm's program and config that had been made elsewhere when a plan was frozen."""

    arm: str
    where: str  # STUDY/SCALE, or "a trial"
    same_seed: bool  # if so the arm has been seen; if not, they only informed its predictions


class Lock(Sealed):
    """A frozen plan. The first has no reason; the others are amendments."""

    digest: str  # of all but the time, so two clones that freeze one plan agree
    frozen_at: AwareDatetime
    number: int
    previous: list[str]  # digests; more than one where an amendment joins two clones' locks
    reason: str = ""
    after: dict[str, RunKey]  # the records already seen, by id
    unsealed: list[RunKey] = []  # the attempts already seen that had no record yet
    earlier: list[EarlierRuns] = []
    supersedes: list[str] = []  # ids of runs that count no longer
    adopts: list[str] = []  # ids of replications that count in their place
    lost: list[str] = []  # the paths of files that had gone from the registry
    data: dict[str, str]  # digests by "pools/NAME" and "streams/NAME"
    inputs: dict[str, str] = {}  # digests of the plan's `inputs`, by path
    accepts: dict[str, list[str]] = {}  # by path, versions of a file that are declared equivalent
    beacon: int | None = None  # the round from which its seeds are drawn
    order: list[str]  # of the arms, which canonical JSON would lose
    plan: Plan


class File(Frozen):
    sha256: str
    bytes: int


class Code(Frozen):
    digest: str
    files: dict[str, str] = {}  # the entry's import closure, from module to digest
    commit: str | None = None
    dirty: bool = False


class ModelInfo(Frozen):
    task: str
    modules: list[str]
    parameters: int
    code: list[str] = []  # the import closure of `modules`, as relative paths


class Evidence(Stored):
    """The bulky part of a run, kept beside its record so that scoring need not read it."""

    curves: dict[str, list[tuple[int | float, float | None]]] = {}
    tables: dict[str, list[dict[str, Any]]] = {}
    thinned: dict[str, dict[str, int]] = {}  # the whole length of `curves` and `tables` cut short
    log: str = ""  # the end of what the run printed


class Record(Sealed):
    """One attempt at one run, or figures reported elsewhere."""

    lock: str  # its digest
    key: RunKey
    drawn_seed: int | None = None  # what the program was given, if a beacon chose it
    kind: Kind = "measured"
    status: Status = "complete"
    reason: str = ""  # why it did not complete, or why it did not resume
    started: AwareDatetime
    start_known: bool = True  # if not, `started` is the time of its import
    seconds: float = 0
    attempt: str = ""  # a name chosen at its start; its MLflow run carries it
    resumes: str | None = None  # the id of the stopped attempt that it continued
    replicates: str | None = None  # the id of the counted run
    follows: list[str] = []  # the names of the latest records when it was sealed
    reads: list[str] = []  # a comparison's counted runs, by id
    results: dict[str, Value] = {}
    pairs: dict[str, dict[str, Value]] = {}  # by "FIRST:SECOND"
    ablated: dict[str, dict[str, Value]] = {}  # by ablation
    by_seed: dict[str, dict[int, Value]] = {}  # a comparison's, by RESULT or "FIRST:SECOND.RESULT"
    items: dict[str, ItemsFile] = {}  # by result
    skipped: int = 0  # unplanned rows that its import left out; on one record of each import
    missing: list[str] = []  # declared results, curves and files that it lacks
    source: str = ""  # where reported figures come from
    config: dict[str, Any] = {}
    parameters: dict[str, str] = {}  # as its script logged them
    data: dict[str, str] = {}
    code: Code | None = None
    inputs: Inputs | None = None  # None where nothing was watched
    libraries: dict[str, str] = {}
    hardware: dict[str, str | int] = {}
    threads: int | None = None
    files: dict[str, File] = {}
    model: ModelInfo | None = None
    evidence: str | None = None  # the SHA-256 of its evidence file

    @property
    def ended(self) -> bool:
        """Whether it reached an end that can count."""
        return self.status in ("complete", "diverged")

    @property
    def label(self) -> str:
        return self.key.label

    @property
    def arm(self) -> str:
        return self.key.arm

    @property
    def seed(self) -> int | None:
        return self.key.seed


class Trial(Sealed):
    """One run of `prespec try`. It holds no result, and needs no lock."""

    key: RunKey  # its seed is None if the program takes none
    started: AwareDatetime
    fingerprint: str  # of its program and config
