"""The records: counted runs, attempts, superseded runs and replications, then each in full."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from prespec.cards.blocks import (
    Blocks,
    Bold,
    Code,
    Text,
    bullets,
    first_few,
    joined,
    listed,
    paragraph,
    sentences,
    table,
)
from prespec.cards.typography import NOT_GIVEN, clipped, number, unbroken, when
from prespec.cards.view import StudyView
from prespec.plan.keys import RunKey
from prespec.registry.formats import Record
from prespec.verdict.confounds import shown
from prespec.wording import counted, duration, size

MOST_DIFFERENCES = 4
MOST_FILES = 12
MOST_RESULTS = 40
LONGEST_REASON = 400


def of_arm(view: StudyView, arm: str) -> Blocks:
    runs, seeds = view.history.runs(arm), view.plan.arms[arm].seeds
    rows = [
        [view.cite(Code(run.id[:8]), [run]), _seed(run), *_outcomes(view, run), time([run])]
        for run in runs
    ]
    yield from table(["Record", "Seed", *map(view.label, view.columns), "Time"], rows, "lr")
    if missing := [str(seed) for seed in seeds if not view.history.counted(arm, seed)]:
        yield from paragraph(("Missing seeds: ", listed(missing), "."))


def about_study(view: StudyView) -> Blocks:
    yield from bullets(
        view.cite("The comparison" if record.kind == "measured" else "Reported figures", [record])
        for record in view.history.about_study()
    )


def _seed(run: Record) -> str:
    drawn = "" if run.drawn_seed is None else f", drawn as {run.drawn_seed}"
    return "" if run.seed is None else f"{run.seed}{drawn}"


def _outcomes(view: StudyView, run: Record, results: Sequence[str] = ()) -> list[str]:
    lacking = "diverged" if run.status == "diverged" else NOT_GIVEN
    return [
        lacking if run.results.get(name) is None else view.shown(run.results[name], name)
        for name in results or view.columns
    ]


def time(runs: Iterable[Record]) -> str:
    seconds = sum(run.seconds for run in runs)
    return unbroken(duration(seconds)) if seconds else ""


def in_role(view: StudyView, role: str, arm: str = "") -> list[Record]:
    return [record for record in view.roles[role] if arm in ("", record.arm)]


def attempts(view: StudyView, arm: str = "") -> Blocks:
    return _attempts(view, in_role(view, "attempt", arm))


def why_missing(view: StudyView) -> Blocks:
    """The last attempt at each run that has yet to count."""
    missing = {RunKey("arm", arm, seed) for arm, seed in view.history.unrun}
    last = {run.key: run for run in view.roles["attempt"] if run.key in missing}
    return _attempts(view, last.values())


def _attempts(view: StudyView, failed: Iterable[Record]) -> Blocks:
    headline, rows = view.plan.results[0], []
    for run in failed:
        lacks = f"It lacks {', '.join(run.missing)}." if run.missing else ""
        why = clipped(view.identifying(run.reason) or lacks, LONGEST_REASON)
        seen = view.shown(run.results[headline], headline) if headline in run.results else ""
        cited = view.cite(run.label, [run])
        rows.append([cited, when(run.started), run.status, why, seen, time([run])])
    header = ["Attempt", "Started", "Ended as", "Why", view.label(headline), "Time"]
    yield from table(header, rows, "llllr")


def superseded(view: StudyView, arm: str = "") -> Blocks:
    headline = view.plan.results[0]
    rows = [
        [view.cite(run.label, [run]), when(run.started), *_outcomes(view, run, [headline])]
        for run in in_role(view, "superseded", arm)
    ]
    yield from table(["Run", "Started", view.label(headline)], rows, "llr")


def replications(view: StudyView, arm: str = "") -> Blocks:
    """What had changed is said once for all the replications that share it."""
    found = [each for each in view.replications if arm in ("", each.repeat.arm)]
    if not found:
        return
    same = sum(each.outcome == "identical" for each in found)
    yield from paragraph(
        f"{same} of {counted(len(found), 'replication')} came out bit for bit the same.",
        "None takes the place of the counted run.",
    )
    by_changes = defaultdict(list)
    for each in found:
        by_changes[tuple(each.changes)].append(each)
    for changes, group in by_changes.items():
        rows = []
        for each in group:
            names = each.outside_noise or [n for n in view.plan.results if n in each.results]
            moved = [f"{view.label(name)}: {_change(*each.results[name])}" for name in names]
            rows.append(
                [
                    view.cite(each.repeat.label, [each.repeat]),
                    when(each.repeat.started),
                    view.cite(each.outcome, [each.original]),
                    first_few(moved, MOST_DIFFERENCES),
                ]
            )
        yield from paragraph(Bold("What had changed:" if changes else "With nothing changed:"))
        yield from bullets(_by_kind(changes))
        yield from table(["Replication", "Started", "Against the counted run", "Results"], rows)


def _by_kind(changes: Iterable[str]) -> list[Text]:
    kinds = defaultdict(list)
    for kind, _, what in (change.partition(": ") for change in changes):
        kinds[kind].append(what.replace(" -> ", " → "))
    return [(f"{kind}: ", joined(found)) for kind, found in kinds.items()]


def _change(old: Any, new: Any) -> str:
    """Two values, with enough digits to look different. Of two lists, the first that differ."""
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        place = next(i for i, pair in enumerate(zip(old, new, strict=True)) if pair[0] != pair[1])
        return f"entry {place + 1}, {_change(old[place], new[place])}"
    shown = ((number(old, digits), number(new, digits)) for digits in (None, *range(4, 18)))
    return " → ".join(next((two for two in shown if two[0] != two[1]), map(str, (old, new))))


def in_full(view: StudyView, run: Record) -> Blocks:
    took = time([run]) and f" and took {time([run])}"
    results = [f"{name} {clipped(number(value), 200)}" for name, value in run.results.items()]
    items = [f"{name} on {each.count:,}" for name, each in run.items.items()]
    names = [(Code(name), f" ({unbroken(size(file.bytes))})") for name, file in run.files.items()]
    facts: dict[str, Text] = {
        "Status": f"{run.status}, {run.kind}, {view.history.role(run)}",
        "Started": f"{when(run.started)}{took}",
        "Results": _some(results, MOST_RESULTS),
        "Test items": joined(items),
        "Source": view.identifying(run.source),
        "Code": code(view, run),
        "Files read": _some([shown(name) for name in _read(run)], MOST_FILES),
        "Hardware": hardware(run),
        "Files": _some(names, MOST_FILES),
        "Record": view.file(Code(run.path), run),
    }
    yield from bullets((Bold(f"{name}:"), " ", fact) for name, fact in facts.items() if fact)


def _read(run: Record) -> list[str]:
    return list(run.inputs.files) if run.inputs else []


def _some(parts: Sequence[Text], most: int) -> Text:
    rest = f"and {len(parts) - most:,} more" if len(parts) > most else ""
    return joined([*parts[:most], rest])


def code(view: StudyView, run: Record) -> Text:
    if not run.code:
        return ""
    digest = ("digest ", Code(run.code.digest[:12]))
    if not run.code.commit or view.anonymous:
        return digest
    dirty = " with uncommitted changes" if run.code.dirty else ""
    return (digest, ", at commit ", Code(run.code.commit[:12]), dirty)


def hardware(run: Record) -> Text:
    threads = counted(run.threads, "thread") if run.threads else ""
    return joined([*(f"{key} {value}" for key, value in run.hardware.items()), threads])


def files(listing: Sequence[tuple[str, int, str]], most: int = MOST_FILES) -> Blocks:
    """Each file's path, size and SHA-256."""
    rows = [(Code(path), unbroken(size(count)), Code(sha)) for path, count, sha in listing[:most]]
    yield from table(["File", "Size", "SHA-256"], rows, "lrl")
    if rest := listing[most:]:
        total = unbroken(size(sum(count for _, count, _ in rest)))
        yield from paragraph(f"The record lists {len(rest):,} more, of {total} in all.")


def by_folder(paths: Iterable[str]) -> Blocks:
    folders = defaultdict(list)
    for folder, slash, name in (path.rpartition("/") for path in paths):
        folders[folder + slash or "./"].append(name)
    yield from bullets(
        sentences(Code(key), joined(names)) for key, names in sorted(folders.items())
    )
