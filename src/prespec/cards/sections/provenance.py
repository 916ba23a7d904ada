"""Where the figures came from: runs, controls, attempts, replications and amendments."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import pairwise
from typing import Any

from prespec.cards.dossier import NOT_GIVEN, Dossier
from prespec.cards.sections.scores import brier_sentence
from prespec.cards.text import (
    LONGEST_LIST,
    MISSING,
    Markdown,
    bold,
    code,
    counted,
    duration,
    escaped,
    first_few,
    in_sentence,
    joined,
    listed,
    names,
    number,
    stacked,
    table,
)
from prespec.plan.schema import Plan
from prespec.registry.formats import Lock, Record
from prespec.registry.freezing import plan_changes
from prespec.verdict.controls import Control, controls
from prespec.verdict.scoring import superseded_verdicts

MOST_DIFFERENCES = 4


def when(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y-%m-%d %H:%M} UTC"


def sources(d: Dossier) -> list[str]:
    """The citations of reported figures."""
    records = [*d.runs, *d.history.about_study()]
    cited = [record.source for record in records if record.kind == "reported"]
    return [source.rstrip(". ") for source in dict.fromkeys(cited) if source]


def budget(d: Dossier) -> Markdown:
    """Whether all runs consumed the same, from what each of them recorded."""
    groups = defaultdict(list)
    for run in d.runs:
        groups[number(run.results.get(d.card.budget))].append(run)
    unknown, unit = groups.pop(MISSING, []), escaped(in_sentence(d.label(d.card.budget)))
    amounts = [f"{d.cite(amount, runs)} {unit}" for amount, runs in groups.items()]
    if not groups:
        return Markdown("")
    if len(groups) > 1:
        parts = (
            f"{a} for {_who(d, runs)}" for a, runs in zip(amounts, groups.values(), strict=True)
        )
        said = f"**The budgets differ:** {'; '.join(parts)}."
    elif any(run.kind == "reported" for run in d.runs):
        said = f"The reported budget is {amounts[0]} an arm."
    elif unknown or d.unrun:
        said = f"Each run that has a budget on record consumed exactly {amounts[0]}."
    else:
        said = (
            f"Every run consumed exactly {amounts[0]}, as its own record shows, "
            "so no gap is a difference in budget."
        )
    return Markdown(said + (f" None is on record for {_who(d, unknown)}." if unknown else ""))


def _who(d: Dossier, runs: list[Record]) -> Markdown:
    """Arms by name where all their runs are meant, and otherwise single runs."""
    ids = {run.id for run in runs}
    whole = {r.subject for r in runs if all(e.id in ids for e in d.history.runs(r.subject))}
    return names(dict.fromkeys(run.subject if run.subject in whole else run.label for run in runs))


def controls_table(d: Dossier) -> Markdown:
    libraries = {name for run in d.runs for name in run.libraries}
    rows, versions = [], []
    for each in controls(d.history):
        if each.name in libraries and each.holds:
            versions.append(f"{each.name} {next(iter(each.runs))}")
        else:
            rows.append([each.name, "yes" if each.holds else bold("no"), _found(d, each)])
    if versions:
        rows.append(["libraries", "yes", joined(versions)])
    return table(["Control", "Held", "What the records show"], rows)


def _found(d: Dossier, control: Control) -> Markdown:
    if control.holds:
        return escaped(number(next(iter(control.runs))))
    lines = [joined([number(k), _who(d, runs)], " in ") for k, runs in control.runs.items()]
    frozen = d.history.lock.data.get(control.name)
    return stacked([*lines, f"frozen as {number(frozen)}" if frozen else ""])


def runs_by_arm(d: Dossier) -> Markdown:
    """Each seed's headline figure, linked to its record."""
    headline, rows = d.plan.results[0], []
    for arm, planned in d.plan.arms.items():
        found = {seed: d.history.counted(arm, seed) for seed in planned.seeds}
        runs = d.history.runs(arm)
        cells = [d.cite(_outcome(d, run, headline), [run]) for run in runs[:LONGEST_LIST]]
        cells += [d.cite(f"all {len(runs):,}", runs)] * (len(runs) > LONGEST_LIST)
        seeds = listed(run.seed for run in runs if run.seed is not None)
        missing = listed(seed for seed, run in found.items() if run is None)
        rows.append([d.arm(arm), seeds, joined(cells), missing, _time(runs)])
    for record in d.history.about_study():
        what = "comparison" if record.kind == "measured" else "reported figures"
        rows.append(["the whole study", "", d.cite(what, [record]), "", _time([record])])
    header = ["Arm", "Seeds", d.label(headline), "Missing seeds", "Time"]
    return table(header, rows, "llllr")


def runs_of_arm(d: Dossier, arm: str) -> Markdown:
    rows = []
    for run in d.history.runs(arm):
        cells = [_outcome(d, run, name) for name in d.columns]
        seed = "" if run.seed is None else run.seed
        rows.append([d.cite(code(run.id[:8]), [run]), seed, *cells, _time([run])])
    return table(["Record", "Seed", *map(d.label, d.columns), "Time"], rows, "lr")


def code_by_folder(paths: Iterable[str]) -> list[Markdown]:
    folders = defaultdict(list)
    for folder, slash, name in (path.rpartition("/") for path in paths):
        folders[folder + slash or "./"].append(name)
    return [joined([code(folder), joined(files)], " ") for folder, files in sorted(folders.items())]


def _outcome(d: Dossier, run: Record, result: str) -> str:
    if run.results.get(result) is not None:
        return d.shown(run.results[result], result)
    return "diverged" if run.status == "diverged" else NOT_GIVEN


def _time(runs: Iterable[Record]) -> str:
    seconds = sum(run.seconds for run in runs)
    return duration(seconds) if seconds else ""


def _in_role(d: Dossier, role: str, arm: str) -> list[Record]:
    return [record for record in d.roles[role] if arm in ("", record.subject)]


def attempts(d: Dossier, arm: str = "") -> Markdown:
    rows = []
    for run in _in_role(d, "attempt", arm):
        lacks = f"It lacks {', '.join(run.missing)}." if run.missing and not run.reason else ""
        why = run.reason if len(run.reason) <= 400 else f"{run.reason[:400]}…"
        rows.append(
            [d.cite(run.label, [run]), when(run.started), run.status, why or lacks, _time([run])]
        )
    return table(["Attempt", "Started", "Ended as", "Why", "Time"], rows, "llllr")


def superseded(d: Dossier, arm: str = "") -> Markdown:
    headline = d.plan.results[0]
    rows = [
        [d.cite(run.label, [run]), when(run.started), _outcome(d, run, headline)]
        for run in _in_role(d, "superseded", arm)
    ]
    return table(["Run", "Started", d.label(headline)], rows, "llr")


def _change(old: Any, new: Any) -> str:
    """Two values, with enough digits to look different. Of two lists, the first that differ."""
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        place = next(i for i, pair in enumerate(zip(old, new, strict=True)) if pair[0] != pair[1])
        return f"entry {place + 1}, {_change(old[place], new[place])}"
    shown = ((number(old, digits), number(new, digits)) for digits in (None, *range(4, 18)))
    return " → ".join(next((two for two in shown if two[0] != two[1]), map(str, (old, new))))


def replications(d: Dossier, arm: str = "") -> Markdown:
    found = [each for each in d.replications if arm in ("", each.repeat.subject)]
    rows = []
    for each in found:
        results = each.outside_noise or [name for name in d.plan.results if name in each.results]
        moved = [f"{d.label(name)}: {_change(*each.results[name])}" for name in results]
        rows.append(
            [
                d.cite(each.repeat.label, [each.repeat]),
                when(each.repeat.started),
                d.cite(each.outcome, [each.original]),
                first_few(moved, MOST_DIFFERENCES),
                first_few(each.changes, MOST_DIFFERENCES),
            ]
        )
    if not rows:
        return Markdown("")
    same = sum(each.outcome == "identical" for each in found)
    header = ["Replication", "Started", "Against the counted run", "Results", "What had changed"]
    return Markdown(
        f"{same} of {counted(len(found), 'replication')} came out bit for bit the same. "
        f"None takes the place of the counted run.\n\n{table(header, rows)}"
    )


@dataclass(frozen=True)
class Amendment:
    lock: Lock
    before: Plan
    changes: list[str]
    old_verdict: Markdown  # where it superseded runs


def amendments(d: Dossier) -> list[Amendment]:
    old = {
        digest: joined(
            [brier_sentence(v), joined(f"{k} {e.outcome}" for k, e in v.predictions.items())], " "
        )
        for digest, v in superseded_verdicts(d.history).items()
    }
    return [
        Amendment(b, a.plan, plan_changes(a.plan, b.plan), old.get(b.digest, Markdown("")))
        for a, b in pairwise(d.history.locks)
    ]
