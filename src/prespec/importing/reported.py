"""Records of runs made elsewhere. Every row is checked before any is written."""

import math
import re
import reprlib
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from prespec.errors import BadInput, unknown
from prespec.plan.claims import STUDY
from prespec.plan.keys import STUDY_KEY, RunKey
from prespec.plan.schema import Plan
from prespec.plan.workspace import Workspace
from prespec.registry import store
from prespec.registry.formats import Evidence, Record, Status, now
from prespec.registry.history import History, load_history

WHOLE_STUDY = "*"


@dataclass
class Report:
    """What is known of one run, one whole arm, or the study and its pairs."""

    where: str
    subject: str
    seed: int | None
    source: str
    results: dict[str, Any] = field(default_factory=dict)
    pairs: dict[str, dict[str, Any]] = field(default_factory=dict)
    ablated: dict[str, dict[str, Any]] = field(default_factory=dict)
    # A tracked run also has these.
    attempt: str = ""
    started: datetime | None = None
    seconds: float = 0
    status: Status = "complete"
    evidence: Evidence | None = None


def planned_seed(plan: Plan, arm: str, text: str) -> int | None:
    """The seed that `text` names, once both it and the arm are known to be planned."""
    if arm not in plan.arms:
        raise BadInput(unknown("arm", arm, plan.arms))
    if not text:
        return None
    seeds = plan.arms[arm].seeds
    whole = re.fullmatch(r"([0-9]{1,10})([.,]0*)?", text)  # a spreadsheet may write 1.0
    if not whole or int(whole[1]) not in seeds:
        raise BadInput(f"{arm} has no seed {text!r}. Its planned seeds are {reprlib.repr(seeds)}.")
    return int(whole[1])


def finite(value: Any) -> Any:
    """A value as a record stores it."""
    if isinstance(value, list):
        return [finite(entry) for entry in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def record(workspace: Workspace, plan: Plan, reports: list[Report]) -> list[Record]:
    """Write the reports that are new. A tracked run that repeats another is a replication.

    The study must be frozen. Importing again finishes an import that was cut short.
    """
    with store.exclusive(workspace.registry / plan.study / plan.scale):
        history = load_history(workspace, plan.study, plan.scale)
        attempts = {each.attempt for each in history.records if each.attempt}
        known = defaultdict(list)
        for each in history.records:
            if each.kind == "reported" and history.role(each) != "superseded":
                known[each.subject, each.seed].append(_figures(each))
        drafts = []
        for report in reports:
            draft = _draft(history, report)
            same_figures = _figures(draft) in known[draft.subject, draft.seed]
            if not (report.attempt in attempts if report.attempt else same_figures):
                _refuse_conflict(history, report)
                drafts.append((draft, report.evidence))
        written: list[Record] = []
        counted: dict[tuple[str, int | None], Record] = {}
        for draft, evidence in sorted(drafts, key=lambda pair: pair[0].started):
            slot = draft.subject, draft.seed
            original = draft.subject != STUDY and (history.original(draft) or counted.get(slot))
            cited = draft.model_copy(update={"replicates": original.id if original else None})
            written.append(store.write_record(history.folder, cited, evidence))
            if draft.ended and not original:
                counted[slot] = written[-1]
    return written


def _draft(history: History, report: Report) -> Record:
    plan, started = history.plan, report.started or now()
    required = plan.arms[report.subject].results if report.subject != STUDY else []
    missing = [name for name in required if name not in report.results]
    # A publication gives what it gives; anywhere else, a run that lacks a result is incomplete.
    incomplete = missing and report.status == "complete" and not plan.source
    return Record(
        lock=history.lock.digest,
        kind="reported",
        status="incomplete" if incomplete else report.status,
        reason=f"it lacks {', '.join(missing)}" if incomplete else "",
        started=started,
        preregistered=report.started is None or started >= history.lock.frozen_at,
        missing=missing,
        key=STUDY_KEY if report.subject == STUDY else RunKey("arm", report.subject, report.seed),
        source=report.source,
        results=report.results,
        pairs=report.pairs,
        ablated=report.ablated,
        attempt=report.attempt,
        seconds=report.seconds,
    )


def _figures(record: Record) -> list[dict[str, Any]]:
    return [record.results, record.pairs, record.ablated]


def _refuse_conflict(history: History, report: Report) -> None:
    """A table cannot say whether other figures are a second run or a correction."""
    plan, name, clash = history.plan, report.subject, ""
    if report.subject == STUDY:
        name, new = "study", {WHOLE_STUDY: report.results} | report.pairs
        for earlier in history.about_study():
            for subject, values in ({WHOLE_STUDY: earlier.results} | earlier.pairs).items():
                for result, value in values.items():
                    if new.get(subject, {}).get(result, value) != value:
                        clash = f"{result} of {subject} is already recorded as {value!r}"
    elif not report.attempt:
        seeds = plan.arms[name].seeds if report.seed is None else [report.seed]
        if run := next(filter(None, (history.counted(name, seed) for seed in seeds)), None):
            clash = f"{run.label} already counts, as {run.path}"
            name += "" if report.seed is None else f"/{report.seed}"
    if clash:
        raise BadInput(
            f"{report.where}: {clash}. Nothing was imported. To replace what is recorded, first "
            f"run `prespec amend {plan.study} --scale {plan.scale} --supersede {name} "
            "--reason TEXT`."
        )
