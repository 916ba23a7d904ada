"""The three kinds of file in the registry: locks, run records and their evidence."""

from datetime import UTC, datetime
from typing import Any, Literal

from pydantic import AwareDatetime, Field

from prespec.plan.claims import STUDY
from prespec.plan.schema import Frozen, Plan

FORMAT = 1

# A number that is not finite is stored as null.
Value = int | float | str | list[int | float | None] | None
Kind = Literal["measured", "reported"]
Status = Literal["complete", "diverged", "incomplete", "failed", "stopped"]


def now() -> datetime:
    return datetime.now(UTC)


class Sealed(Frozen):
    """A file whose name ends in the start of its own SHA-256."""

    format: int = FORMAT
    id: str = Field("", exclude=True)  # that start; set on reading and writing
    path: str = Field("", exclude=True)  # relative to registry/STUDY/SCALE/


class Lock(Sealed):
    """A frozen plan. The first has no reason; the others are amendments."""

    digest: str  # of all but the time, so two clones that freeze one plan agree
    frozen_at: AwareDatetime
    number: int
    previous: list[str]  # digests; more than one where an amendment joins two clones' locks
    reason: str
    after: dict[str, str]  # the runs already seen, from id to subject
    supersedes: list[str]  # ids of runs that count no longer
    data: dict[str, str]  # digests by "pools/NAME" and "streams/NAME"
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


class Evidence(Frozen):
    """The bulky part of a run, kept beside its record so that scoring need not read it."""

    curves: dict[str, list[tuple[int, float | None]]] = {}
    tables: dict[str, list[dict[str, Any]]] = {}
    log: str = ""  # the end of what the run printed


class Record(Sealed):
    """One attempt at one run, or figures reported elsewhere."""

    lock: str  # its digest
    subject: str  # an arm, or STUDY for a comparison and for figures about the study or its pairs
    seed: int | None = None  # None for STUDY, and for reported figures that stand for a whole arm
    kind: Kind = "measured"
    status: Status = "complete"
    reason: str = ""  # why it did not complete, or why it did not resume
    started: AwareDatetime
    seconds: float = 0
    attempt: str = ""  # a name chosen at its start; its MLflow run carries it
    resumes: str | None = None  # the id of the stopped attempt that it continued
    replicates: str | None = None  # the id of the counted run
    reads: list[str] = []  # a comparison's counted runs, by id
    results: dict[str, Value] = {}
    pairs: dict[str, dict[str, Value]] = {}  # by "FIRST:SECOND"
    ablated: dict[str, dict[str, Value]] = {}  # by ablation
    missing: list[str] = []  # declared results, curves and files that it lacks
    source: str = ""  # where reported figures come from
    preregistered: bool = True  # false for an imported run that started before the lock
    config: dict[str, Any] = {}
    data: dict[str, str] = {}
    code: Code | None = None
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
        name = "study" if self.subject == STUDY else self.subject
        return name if self.seed is None else f"{name} seed {self.seed}"
