"""Makes a report of each run's rows, and settles what it means when one run appears twice."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from functools import reduce
from typing import Any

from prespec.errors import BadInput
from prespec.importing.cells import finite, is_empty, label
from prespec.importing.columns import Vocabulary
from prespec.importing.reported import Report
from prespec.importing.rows import Entry, RunRows, place
from prespec.importing.series import curve
from prespec.items import ItemScores
from prespec.plan.keys import STUDY_KEY, RunKey
from prespec.plan.matching import agrees

JOIN = "`--repeats join` makes one run of them, whose later values replace the earlier"
SEPARATE = "`--repeats separate` counts the first, and keeps the others as replications"


def report_of(words: Vocabulary, run: RunRows, source: str) -> Report:
    identity, where = run.identity, place(run.table, run.where)
    is_arm = identity.subject in words.plan.arms
    report = Report(
        where=where,
        key=RunKey("arm", identity.subject, identity.seed) if is_arm else STUDY_KEY,
        source=source,
        status=identity.status,
        attempt=_attempt(run),
        started=run.started,
        seconds=run.seconds,
        last_step=run.last_step,
        parameters=_parameters(words, run) if is_arm else {},
    )
    values = {}
    for name, entries in run.entries.items():
        if any(entry.item is not None for entry in entries):
            report.items[name] = _items(name, entries, run)
            values[name] = finite(report.items[name].mean)
            continue
        if not run.table.is_log:
            entries = _in_order(name, entries, run, words.options.repeats == "join")
        if name in words.kept:
            values[name] = finite(entries[-1].value)
        if name in words.plan.curves or entries[1:]:
            report.curves[name] = curve([(entry.step, entry.value) for entry in entries])
    if identity.ablation:
        return replace(report, ablated={identity.ablation: values}, curves={}, items={})
    if ":" in identity.subject:
        return replace(report, pairs={identity.subject: values}, curves={}, items={})
    return replace(report, results=values)


def settled(reports: Iterable[Report], repeats: str | None) -> list[Report]:
    """One report for each run, in the order in which they started."""
    by_key: dict[RunKey, list[Report]] = defaultdict(list)
    for report in reports:
        if any(report.figures) or report.attempt or not report.has_ended:
            by_key[report.key].append(report)
    for key, found in by_key.items():
        if key.seed is not None and (whole := by_key.get(replace(key, seed=None))):
            raise BadInput(f"{whole[0].where}: give this row a seed, as others of its arm have.")
        if any(each.ablated for each in found) and not any(each.results for each in found):
            raise BadInput(f"{found[0].where}: add a row with this arm's results before ablation.")
    return [run for found in by_key.values() for run in _runs(_gathered(found), repeats)]


def _gathered(reports: list[Report]) -> list[Report]:
    """Put together the files and rows that each give other results of one run."""
    whole: list[Report] = []
    for report in reports:
        for number, other in enumerate(whole):
            is_another = report.attempt and other.attempt and report.attempt != other.attempt
            if not is_another and report.status == other.status and not _overlap(report, other):
                whole[number] = _joined(other, report, other.seconds)
                break
        else:
            whole.append(report)
    return whole


def _runs(reports: list[Report], repeats: str | None) -> list[Report]:
    are_timed = all(report.started for report in reports)
    if are_timed:
        reports = sorted(reports, key=lambda report: report.started or 0)
    if repeats == "join" and reports[0].key.is_arm:
        return [reduce(lambda a, b: _joined(a, b, a.seconds + b.seconds), reports)]
    if repeats == "separate":
        return [replace(report, may_repeat=True) for report in reports]
    ended = [report for report in reports if report.has_ended]
    first = ended[0] if ended else reports[-1]
    for later in reports[reports.index(first) + 1 :]:
        if _goes_further(first, later):
            raise BadInput(
                f"{later.where}: {later.key.label} ends at step {later.last_step}, but also at "
                f"step {first.last_step} in {first.where}. That may be one job that was resumed, "
                f"or a longer second try. {JOIN}; {SEPARATE}."
            )
        if later.has_ended and not are_timed:
            raise BadInput(
                f"{later.where}: it repeats the arm and seed of {first.where}, and no start times "
                f"say which came first. Keep one of the two; or {SEPARATE}."
            )
    return reports


def _goes_further(earlier: Report, later: Report) -> bool:
    return earlier.last_step is not None and (later.last_step or 0) > earlier.last_step


def _overlap(first: Report, second: Report) -> bool:
    return any(a.keys() & b.keys() for a, b in zip(first.figures, second.figures, strict=True))


def _joined(first: Report, second: Report, seconds: float) -> Report:
    """It has the first one's name and start, and ends as the second does."""
    curves = {
        name: first.curves.get(name, {}) | second.curves.get(name, {})
        for name in first.curves | second.curves
    }
    return replace(
        first,
        source=first.source
        if second.source in first.source
        else f"{first.source}, {second.source}",
        status=second.status,
        attempt=first.attempt or second.attempt,
        started=min(filter(None, [first.started, second.started]), default=None),
        seconds=seconds,
        last_step=max(first.last_step or 0, second.last_step or 0) or None,
        curves=curves,
        **{
            part: getattr(first, part) | getattr(second, part)
            for part in ("results", "pairs", "ablated", "items", "parameters")
        },
    )


def _attempt(run: RunRows) -> str:
    """A name that the run keeps in every export, and in MLflow itself."""
    identity = run.identity
    if re.fullmatch("[0-9a-f]{32}", identity.run):
        return f"mlflow-{identity.run}"
    if not (identity.run or run.started):
        return ""
    text = f"{identity.subject} {identity.seed} {identity.run or run.started}"
    return f"export-{hashlib.sha256(text.encode()).hexdigest()[:16]}"


def _parameters(words: Vocabulary, run: RunRows) -> dict[str, str]:
    """The config's keys as the table has them. The factor's must agree with the plan."""
    arm, parameters = run.identity.subject, {}
    for number, key in enumerate(run.keys):
        cells = {settings[number]: where for settings, where in run.settings.items()}
        if len(cells) > 1 and run.last_step is not None:
            continue  # a curve, such as a learning rate on its schedule
        for cell, where in cells.items():
            if is_empty(cell) or key not in words.configs[arm]:
                continue
            parameters[key], planned = label(cell), words.configs[arm][key]
            if key in words.factor and agrees(planned, cell) is False:
                raise BadInput(
                    f"{place(run.table, where)}: its {key} is {label(cell):.60}, but the arm {arm} "
                    f"has {planned!r:.60}. Correct the one that is wrong, or add `--column {key}=` "
                    "if that column means something else."
                )
    return parameters


def _in_order(name: str, entries: list[Entry], run: RunRows, may_repeat: bool) -> list[Entry]:
    """By step, however the table was sorted. A value with no step sums up the others."""
    seen: dict[Any, Entry] = {}
    for entry in entries:
        earlier = seen.setdefault(entry.step, entry)
        if earlier is entry or may_repeat:
            continue
        if entry.step is None:
            raise BadInput(
                f"{place(run.table, entry.where)}: it repeats the arm and seed of {earlier.where}. "
                "Keep one of the two, or name the column that tells them apart: `--seed-key "
                "COLUMN`, or `--column step=COLUMN` (or `item=`, `run=` or `started=`)."
            )
        if finite(earlier.value) != finite(entry.value):
            raise BadInput(
                f"{place(run.table, entry.where)}: {name} at step {entry.step} has another value "
                f"on {earlier.where}. If these are two seeds, add `--seed-key COLUMN`. If they "
                f"are parts of one run, {JOIN}."
            )
    return sorted(entries, key=lambda entry: (entry.step is None, entry.step or 0))


def _items(name: str, entries: list[Entry], run: RunRows) -> ItemScores:
    seen: dict[str, Entry] = {}
    for entry in entries:
        where = place(run.table, entry.where)
        if entry.item is None:
            raise BadInput(f"{where}: give this row an item, as others of its run have.")
        if (earlier := seen.setdefault(label(entry.item), entry)) is not entry:
            raise BadInput(
                f"{where}: it repeats the item of {earlier.where}. If these are two seeds, add "
                "`--seed-key COLUMN`; otherwise give them ids of their own, and one `cluster`."
            )
    clusters = [entry.cluster for entry in entries]
    scores = ItemScores(name)
    try:
        are_clustered = any(cluster is not None for cluster in clusters)
        scores.add(
            list(seen), [entry.value for entry in entries], clusters if are_clustered else None
        )
    except BadInput as error:
        raise BadInput(f"{place(run.table, run.where)}: {error}.") from None
    return scores
