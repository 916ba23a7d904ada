"""The lines that say how an attempt started and ended, and how a replication matched."""

from pathlib import Path

from prespec.plan.schema import Plan
from prespec.registry.formats import Record
from prespec.registry.history import History
from prespec.registry.searches import searches
from prespec.running.attempt import Attempt, log_path
from prespec.running.planned import Run
from prespec.running.progress import describe
from prespec.running.tally import Tally
from prespec.running.workdirs import can_resume
from prespec.verdict.replication import Replication
from prespec.wording import counted, duration, listed

DIFFERENCES_SHOWN = 6
OUTCOMES = {
    "identical": "bit-identical to",
    "within noise": "within noise of",
    "inconclusive": "different from",
    "different": "different from",
}


def starting(attempt: Attempt, why: str) -> str:
    draft = attempt.draft
    verb = "resumed from its checkpoint" if draft.resumes else "started"
    return f"{attempt.run.label}: {verb} ({'; '.join(filter(None, [why, draft.reason]))})"


def ending(attempt: Attempt, record: Record, left_in: Path | None) -> str:
    """`left_in` holds the work of an attempt that does not count."""
    plan, workspace = attempt.run.plan, attempt.run.workspace
    declared = plan.required(record.key).results
    detail = _numbers(record, declared[:1]) if record.status == "complete" else record.reason
    line = f"{attempt.run.label}: {record.status} after {duration(record.seconds)}"
    lines = [f"{line}: {detail}" if detail else line]
    if record.status == "complete" and record.reason != attempt.draft.reason:
        lines.append(f"Note: {record.reason}")
    lines += [f"It warned: {warning}" for warning in attempt.worker.output.warnings]
    if record.status == "failed" and (log := log_path(workspace, record)).exists():
        lines.append(f"Its output is in {log.relative_to(workspace.root)}")
    if left_in and not can_resume(record, attempt.folder):
        lines.append(f"Its files are kept in {left_in} until you delete them")
    elif left_in and record.status == "failed":
        lines.append(f"It will resume from its checkpoints. To start afresh, delete {left_in}")
    return "\n  ".join(lines)


def unready(run: Run, history: History) -> str:
    search = next(each for each in searches(history) if run.arm in each.arms)
    if lacking := [each.name for each in search.candidates if not each.is_done]:
        cause = f"its search has no counted run of {listed(lacking, 3)}"
    else:
        cause = "every candidate of its search diverged. Amend `tune` with other values"
    return f"{run.plan.study}/{run.arm} cannot start: {cause}."


def taking_turns(plan: Plan) -> str:
    line = f"{plan.study}: its runs take turns, since the script may write to a fixed place."
    if plan.outputs is None and not any(source.file for source in plan.collect.values()):
        return f"{line} If it does not, add `outputs: []`"
    return line


def after_shard(shard: str, tally: Tally) -> str:
    """A shard writes nothing that would conflict in a merge."""
    if tally.unready:
        return (
            f"Shard {shard} has {counted(len(tally.unready), 'run')} left, waiting for other "
            "shards' part of the search. Commit registry/, merge theirs, and run this again."
        )
    return (
        f"Shard {shard} wrote no cards. Commit registry/, merge the other shards, and run "
        "`prespec cards`."
    )


def result(run: Run, record: Record) -> str:
    return f"Result of {run.label}: {_numbers(record, run.plan.arms[run.arm].results)}"


def comparison(match: Replication) -> str:
    line = f"Replication of {match.repeat.label}: {OUTCOMES[match.outcome]} the counted run."
    if match.outcome == "inconclusive":
        line += " There is no noise estimate to judge that by."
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
    values = {name: record.results.get(name) for name in names}
    return describe({name: v for name, v in values.items() if isinstance(v, int | float)})


def _change(old: object, new: object) -> str:
    return " -> ".join(f"{v:.8g}" if isinstance(v, float) else f"{v!s:.60}" for v in (old, new))
