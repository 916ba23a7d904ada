"""What the arms really shared: settings from the lock, all else from the records."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Literal

from prespec.plan.configs import ABSENT, covering, flatten
from prespec.plan.schema import Plan
from prespec.registry.formats import Record
from prespec.registry.history import History
from prespec.registry.inputs import MODULE
from prespec.verdict.confounds import Difference, named, reading, shown
from prespec.verdict.flag import Flag
from prespec.wording import counted, listed, number

SOURCE = (".py", ".so", ".sh", ".R", ".jl", ".js")
RUNS_NAMED = 3

Kind = Literal["code", "inputs", "frozen", "library", "hardware"]


@dataclass(frozen=True)
class Control:
    """Something that should be the same in every counted run."""

    name: str
    runs: dict[str, list[Record]]  # by the value that they had
    holds: bool
    kind: Kind


@dataclass(frozen=True)
class Unshared:
    values: dict[str, Any]  # by arm; ABSENT where an arm lacks the key
    is_factor: bool
    reasons: list[str]  # the declared exceptions that cover it


def controls(history: History) -> list[Control]:
    """Code, inputs, data, library versions and hardware.

    One that holds is listed only if every run was looked at; `unwatched` tells of the rest.
    """
    runs, seen = _measured(history), reading(history)
    frozen = history.lock.data | history.lock.inputs
    found = _file_controls(history, runs)
    for name, digest in frozen.items():
        groups = _grouped(runs, lambda run: seen.files(run).get(name))  # noqa: B023
        holds = set(groups) <= seen.alike(name, [digest])
        found.append(Control(name, groups, holds or _replicated(history, name, groups), "frozen"))
    for library in sorted({name for run in runs for name in run.libraries}):
        groups = _grouped(runs, lambda run: run.libraries.get(library))  # noqa: B023
        found.append(Control(library, groups, len(groups) == 1, "library"))
    groups = _grouped(runs, lambda run: ", ".join(map(str, run.hardware.values())))
    found.append(Control("hardware", groups, len(groups) == 1, "hardware"))
    all_ran_here = all(run.code for run in runs)
    return [each for each in found if each.runs and (all_ran_here or not each.holds)]


def watched(history: History) -> list[str]:
    """Sentences on what was looked at."""
    runs = _measured(history)
    seen = [run for run in runs if run.inputs]
    if not seen:
        return []
    who = "the runs" if len(seen) == len(runs) else f"{len(seen):,} of the {len(runs):,} runs"
    return [
        f"Watched: each file in the workspace that {who} and their Python subprocesses imported, "
        "executed or opened, and each that their config, command or scripts name."
    ]


def unwatched(history: History) -> list[str]:
    """Sentences on what nobody looked at."""
    runs, lines = _measured(history), []
    if outside := [run for run in runs if not run.code]:
        lines.append(
            f"Nothing was watched in {counted(len(outside), 'imported run')}: "
            "their code, data, libraries and hardware are unknown."
        )
    if listing := [run for run in runs if run.code and not run.inputs]:
        lines.append(
            f"The files that {counted(len(listing), 'run')} opened were not watched. Those runs "
            "are compared on the code, pools and streams that their records list."
        )
    inputs = [run.inputs for run in runs if run.inputs]
    if inputs:
        lines.append(
            "Not watched: the network, environment variables, unnamed files outside the workspace, "
            "and unnamed files that native code opens."
        )
    if programs := sorted({name for each in inputs for name in each.programs}):
        lines.append(f"Of what {listed(programs)} read, only what was named is known.")
    is_output = reading(history).versions.is_output
    if outputs := sorted({name for each in inputs for name in each.read if is_output(name)}):
        lines.append(f"Not compared, since runs also write there: {named(outputs)}.")
    if history.plan.not_inputs:
        lines.append(f"The plan leaves out {listed(history.plan.not_inputs)}.")
    return lines


def flags(history: History) -> Iterator[Flag]:
    runs, seen = _measured(history), reading(history)
    open_ = [each for each in seen.differences(runs) if not each.cleared_by]
    if open_:
        yield Flag(
            "confounded",
            f"The counted runs read different versions of {named(each.file for each in open_)}: "
            f"{_sides(open_[0].runs)}. Claims and gaps that compare such runs are unresolved.",
            _arms([run for each in open_ for group in each.runs.values() for run in group]),
        )
    searched = [r for r in history.records if r.key.purpose == "search" and r.ended]
    searched = [run for run in searched if history.role(run) != "superseded" and not run.replicates]
    if searched:
        files = {each.file for each in seen.differences(searched + runs) if not each.cleared_by}
        if files := files - {each.file for each in open_}:
            text = f"The search ran on other versions of {named(sorted(files))} than later runs."
            yield Flag("search-inputs", text)
    for lock in (lock for lock in history.locks if lock.accepts):
        text = f"An amendment accepts different versions of {named(lock.accepts)}: {lock.reason}"
        yield Flag("accepted-change", text)
    if hidden := sorted({f for run in runs for f in seen.versions.of(run) if seen.is_excluded(f)}):
        text = f"An amendment took {named(hidden)} out of the inputs after runs had read it."
        yield Flag("accepted-change", text)
    for each in (each for each in controls(history) if not each.holds):
        if each.kind == "frozen":
            yield Flag("data", f"Counted runs read another {each.name} than the one frozen.")
        elif each.kind in ("library", "hardware"):
            text = f"The counted runs differ in {each.name}: {listed(each.runs, RUNS_NAMED)}."
            yield Flag(each.kind, text)


def _measured(history: History) -> list[Record]:
    runs = (run for arm in history.plan.arms for run in history.runs(arm))
    return [run for run in runs if run.kind == "measured"]


def _file_controls(history: History, runs: list[Record]) -> list[Control]:
    seen = reading(history)
    files = {file for run in runs for file in seen.files(run) if file not in run.data}
    modules = {name for run in runs if run.code for name in run.code.files}
    code = {f for f in files if f in modules or f.endswith(SOURCE) or f.startswith(MODULE)}
    differences = seen.differences(runs)

    def control(kind: Kind, among: set[str], looked_at: bool) -> Control:
        differ = [each for each in differences if each.file in among]
        if broken := [each for each in differ if each.cleared_by != "replication"]:
            return Control(kind, _by_version(broken), False, kind)
        return Control(kind, {_held(among, differ): runs} if looked_at and runs else {}, True, kind)

    return [
        control("code", code, bool(code)),
        control("inputs", files - code, all(run.inputs for run in runs)),
    ]


def _held(files: set[str], differ: list[Difference]) -> str:
    if not files:
        return "no other file was read"
    text = named(sorted(files)) if len(files) <= RUNS_NAMED else counted(len(files), "file")
    if differ:
        changed = named(each.file for each in differ)
        return f"{text}; {changed} changed, and replications gave identical results"
    return f"{text}, {'in' if len(files) == 1 else 'each in'} one version"


def _by_version(differences: list[Difference]) -> dict[str, list[Record]]:
    return {
        f"{shown(each.file)} {number(digest)}": runs
        for each in differences[:RUNS_NAMED]
        for digest, runs in each.runs.items()
    }


def _replicated(history: History, name: str, groups: dict[str, list[Record]]) -> bool:
    """Whether each run gave its results on the frozen version too."""
    digest, seen = (history.lock.data | history.lock.inputs)[name], reading(history)
    return all(digest in seen.shown_alike(run, name) for runs in groups.values() for run in runs)


def _grouped(runs: list[Record], value_of: Callable[[Record], Any]) -> dict[str, list[Record]]:
    groups = defaultdict(list)
    for run in runs:
        if value := value_of(run):
            groups[str(value)].append(run)
    return dict(groups)


def _sides(versions: dict[str, list[Record]]) -> str:
    groups = [listed((run.label for run in runs), RUNS_NAMED) for runs in versions.values()]
    return " against ".join(groups[:RUNS_NAMED])


def _arms(runs: list[Record]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(run.arm for run in runs))


def protocol(plan: Plan) -> tuple[dict[str, Any], dict[str, Unshared]]:
    """The config keys that all arms share, and those that they do not."""
    configs = {name: flatten(arm.config) for name, arm in plan.arms.items()}
    shared, unshared = {}, {}
    for key in {key: None for config in configs.values() for key in config}:
        values = {name: config.get(key, ABSENT) for name, config in configs.items()}
        first = next(iter(values.values()))
        if all(value == first for value in values.values()):
            shared[key] = first
            continue
        reasons = [
            arm.unshared[prefix]
            for arm in plan.arms.values()
            if (prefix := covering(key, arm.unshared))
        ]
        is_factor = covering(key, plan.factor) is not None
        unshared[key] = Unshared(values, is_factor, list(dict.fromkeys(reasons)))
    return shared, unshared
