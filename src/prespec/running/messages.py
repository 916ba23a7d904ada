"""The lines that say how an attempt started and ended, and how a replication matched."""

from prespec.registry.formats import Record
from prespec.running.attempt import Attempt
from prespec.running.planned import Run
from prespec.running.progress import clock, describe
from prespec.running.workdirs import can_resume
from prespec.verdict.replication import Replication

DIFFERENCES_SHOWN = 6
OUTCOMES = {
    "identical": "bit-identical to",
    "within noise": "within noise of",
    "different": "different from",
}


def starting(attempt: Attempt, why: str) -> str:
    draft = attempt.draft
    verb = "resumed from its checkpoint" if draft.resumes else "started"
    return f"{attempt.run.label}: {verb} ({'; '.join(filter(None, [why, draft.reason]))})"


def ending(attempt: Attempt, record: Record) -> str:
    plan, root = attempt.run.plan, attempt.run.workspace.root
    declared = plan.study_results if record.key.is_study else plan.results
    detail = _numbers(record, declared[:1]) if record.status == "complete" else record.reason
    line = f"{attempt.run.label}: {record.status} after {clock(record.seconds)}"
    lines = [f"{line}: {detail}" if detail else line]
    lines += [f"It warned: {warning}" for warning in attempt.worker.warnings]
    if record.status == "failed" and attempt.log.exists():
        lines.append(f"Its output is in {attempt.log.relative_to(root)}")
    if record.status == "failed" and can_resume(record, attempt.folder):
        folder = attempt.folder.relative_to(root)
        lines.append(f"It will resume from its checkpoints. To start afresh, delete {folder}")
    return "\n  ".join(lines)


def result(run: Run, record: Record) -> str:
    return f"Result of {run.label}: {_numbers(record, run.plan.arms[run.arm].results)}"


def comparison(match: Replication) -> str:
    line = f"Replication of {match.repeat.label}: {OUTCOMES[match.outcome]} the counted run."
    names = sorted(match.results, key=lambda name: name not in match.outside_noise)
    details = [f"{name}: {_change(*match.results[name])}" for name in names[:DIFFERENCES_SHOWN]]
    if match.original.status != match.repeat.status:
        details.insert(0, f"status: {match.original.status} -> {match.repeat.status}")
    if match.curves_part_at is not None:
        details.append(f"the curves part at step {match.curves_part_at}")
    details += [f"changed {change}" for change in match.changes]
    if match.outcome != "identical" and not match.changes:
        details.append("code, data, libraries and hardware are as recorded")
    return "\n  ".join([line, *details])


def _numbers(record: Record, names: list[str]) -> str:
    values = {name: record.results[name] for name in names}
    return describe({name: v for name, v in values.items() if isinstance(v, int | float)})


def _change(old: object, new: object) -> str:
    return " -> ".join(f"{v:.8g}" if isinstance(v, float) else f"{v!s:.60}" for v in (old, new))
