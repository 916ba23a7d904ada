"""Records of runs made elsewhere. Every report is checked before any is written."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

from prespec.errors import BadInput
from prespec.importing.cells import finite
from prespec.items import ItemScores
from prespec.plan.keys import RunKey
from prespec.plan.schema import Plan
from prespec.plan.workspace import Workspace
from prespec.registry import store
from prespec.registry.formats import Evidence, Record, now
from prespec.registry.history import History, add_records, load_history
from prespec.registry.items import write_items
from prespec.registry.outline import outline

RUNNING = "running"


@dataclass(eq=False)
class Report:
    """What is known of one run, one whole arm, or the study and its pairs."""

    where: str
    key: RunKey
    source: str
    status: str = "complete"  # a record's, or RUNNING
    results: dict[str, Any] = field(default_factory=dict)
    pairs: dict[str, dict[str, Any]] = field(default_factory=dict)
    ablated: dict[str, dict[str, Any]] = field(default_factory=dict)
    curves: dict[str, dict[float, float]] = field(default_factory=dict)
    items: dict[str, ItemScores] = field(default_factory=dict)
    parameters: dict[str, str] = field(default_factory=dict)
    # A tracked run also has these.
    attempt: str = ""
    started: datetime | None = None
    seconds: float = 0
    last_step: float | None = None
    may_repeat: bool = False  # the user says that it is a run of its own

    @property
    def has_ended(self) -> bool:
        return self.status in ("complete", "diverged")

    @property
    def figures(self) -> list[dict[str, Any]]:
        return [self.results, self.pairs, self.ablated]


def record(
    workspace: Workspace, plan: Plan, reports: list[Report], skipped: int = 0
) -> list[Record]:
    """Write the reports that are new. A tracked run that repeats another is a replication.

    The study must be frozen. Importing again finishes an import that was cut short.
    """
    with store.exclusive(workspace.registry / plan.study / plan.scale):
        history = load_history(workspace, plan.study, plan.scale)
        known = defaultdict(list)
        for each in history.records:
            # Superseded figures may be given again, but a superseded run does not come back.
            if each.kind == "reported" and (each.attempt or history.role(each) != "superseded"):
                known[each.key].append(each)
        new = []
        for report in reports:
            draft = _draft(history, report)
            whole_arm = known[replace(draft.key, seed=None)]
            if not any(_is_same(draft, each) for each in known[draft.key] + whole_arm):
                _refuse_conflict(history, report, draft, known[draft.key])
                new.append((draft, report))
                if draft.attempt:  # two exports may both hold it
                    known[draft.key].append(draft)
        sealed: list[tuple[Record, Evidence]] = []
        for draft, report in sorted(new, key=lambda pair: pair[0].started):
            items = write_items(history.folder, report.items.values())
            whole = draft.model_copy(update={"items": items, "skipped": 0 if sealed else skipped})
            sealed.append((whole, _evidence(report)))
        return add_records(history, sealed)


def ending(plan: Plan, report: Report) -> tuple[str, str]:
    """The status of its record, and the reason."""
    if report.status == RUNNING:
        return "stopped", "it was still running when it was exported"
    if report.status != "complete":
        return report.status, f"its source marks it as {report.status}"
    # A publication gives what it gives.
    required = [] if plan.source or report.key.is_study else plan.required(report.key).results
    if lost := [name for name in required if report.results.get(name, 0) is None]:
        return "diverged", f"not finite: {', '.join(lost)}"
    if missing := [name for name in required if name not in report.results]:
        return "incomplete", f"it lacks {', '.join(missing)}"
    return "complete", ""


def _draft(history: History, report: Report) -> Record:
    status, reason = ending(history.plan, report)
    required = history.plan.required(report.key).results if report.key.is_arm else []
    is_final = status != "incomplete" and report.status != RUNNING
    return Record(
        lock=history.lock.digest,
        key=report.key,
        kind="reported",
        status=status,
        reason=reason,
        started=report.started or now(),
        start_known=report.started is not None,
        missing=[name for name in required if name not in report.results],
        source=report.source,
        results=report.results,
        pairs=report.pairs,
        ablated=report.ablated,
        parameters=report.parameters,
        # The run may be imported again once it has all its results.
        attempt=report.attempt and (report.attempt if is_final else f"{report.attempt}-{status}"),
        seconds=report.seconds,
    )


def _evidence(report: Report) -> Evidence:
    curves, thinned = {}, {}
    for name, whole in report.curves.items():
        steps = sorted(whole)
        kept = (steps[index] for index in outline([whole[step] for step in steps]))
        curves[name] = [(step, finite(whole[step])) for step in kept]
        if len(curves[name]) < len(whole):
            thinned[name] = len(whole)
    return Evidence(curves=curves, thinned={"curves": thinned} if thinned else {})


def _is_same(draft: Record, known: Record) -> bool:
    """Earlier releases kept other columns too, so a record may hold more than its report."""
    are_one_run = not (draft.attempt and known.attempt) or draft.attempt.startswith(known.attempt)
    has_all = all(
        name in theirs and theirs[name] == value
        for mine, theirs in zip(_figures(draft), _figures(known), strict=True)
        for name, value in mine.items()
    )
    return are_one_run and has_all and (draft.ended == known.ended)


def _figures(record: Record) -> list[dict[str, Any]]:
    return [record.results, record.pairs, record.ablated]


def _refuse_conflict(history: History, report: Report, draft: Record, known: list[Record]) -> None:
    """Other figures for a run that counts are a replication only if they are of another run."""
    plan, key, clash = history.plan, report.key, ""
    name = (
        "study" if key.is_study else "/".join(str(x) for x in (key.arm, key.seed) if x is not None)
    )
    is_rewritten = draft.attempt and any(each.attempt == draft.attempt for each in known)
    if key.is_study:
        new = {"*": report.results} | report.pairs
        for earlier in history.about_study():
            for subject, values in ({"*": earlier.results} | earlier.pairs).items():
                for result, value in values.items():
                    if new.get(subject, {}).get(result, value) != value:
                        clash = f"{result} of {subject} is already recorded as {value!r}"
    elif draft.ended and (is_rewritten or not (report.started or report.may_repeat)):
        seeds = plan.arms[key.arm].seeds if key.seed is None else [key.seed]
        if run := next(filter(None, (history.counted(key.arm, seed) for seed in seeds)), None):
            clash = f"{run.label} already counts with other figures, as {run.path}"
    if clash:
        raise BadInput(
            f"{report.where}: {clash}. To replace what is recorded, first run `prespec amend "
            f"{plan.study} --scale {plan.scale} --supersede {name} --reason TEXT`."
        )
