"""Which runs a command asks for, and which of them are already done here."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from prespec import kit
from prespec.errors import BadInput, unknown
from prespec.plan.configs import flatten
from prespec.plan.keys import STUDY_KEY, RunKey
from prespec.plan.schema import Plan
from prespec.plan.workspace import Workspace
from prespec.registry.formats import Record
from prespec.registry.history import History, load_history
from prespec.running.code.closure import Closure, command_closure, entry_closure
from prespec.running.data import build_data, data_changes
from prespec.running.freezing import freeze
from prespec.stamps.stamping import draw_seeds


@dataclass(frozen=True, eq=False)
class Run:
    """One arm at one seed, one candidate of a search, or the comparison of all the arms."""

    workspace: Workspace
    plan: Plan
    lock: str
    key: RunKey
    data: Mapping[str, str]  # digests, by `Plan.data_keys`
    again: bool = False  # run even if it is done, as a replication
    checkout: tuple[Path, ...] = ()  # import from these folders, which hold an earlier commit
    commit: str | None = None  # that commit
    drawn_seed: int | None = None  # what the program is given for its seed, under a beacon
    tuned: Mapping[str, Any] | None = None  # the settings that won its arm's search

    @property
    def arm(self) -> str:
        return self.key.arm

    @property
    def seed(self) -> int | None:
        return self.key.seed

    @property
    def folder(self) -> Path:
        """Its place under the folders of attempts and of sealed files."""
        return Path(self.plan.study, self.plan.scale, self.key.folder)

    @property
    def label(self) -> str:
        name = "comparison" if self.key.is_study else self.key.label
        return f"{self.plan.study}/{name}"

    @property
    def entry(self) -> str | None:
        return self.plan.compare if self.key.is_study else self.plan.entry

    @property
    def command(self) -> list[str] | None:
        return None if self.entry else self.plan.command

    @property
    def ranks(self) -> int:
        return 1 if self.key.is_study else self.plan.processes * self.plan.nodes

    @property
    def cores(self) -> int:
        """How many it keeps busy on this machine."""
        return self.plan.threads * min(self.ranks, self.plan.processes)

    @property
    def config(self) -> dict[str, Any]:
        return self.plan.config_of(self.key, self.tuned)

    @property
    def import_roots(self) -> tuple[Path, ...]:
        return self.checkout or (self.workspace.root,)

    def closure(self) -> Closure:
        if self.entry:
            return entry_closure(self.entry, self.config, self.import_roots)
        values = flatten(self.config) | {"arm": self.arm, "seed": self.seed}
        return command_closure(self.command or [], self.import_roots, values)

    def ready(self, history: History) -> Run | None:
        """The run to start, or None if a run that it needs does not count yet."""
        if self.key.is_study:
            return None if history.unrun else self
        if not (self.key.is_arm and self.plan.searches):
            return self
        tuned = history.tuned(self.arm)
        return None if tuned is None else replace(self, tuned=tuned)

    def counted(self, history: History) -> Record | None:
        return history.counted_run(self.key)


def pipeline_plans(workspace: Workspace) -> list[Plan]:
    """The plans that `dvc repro` runs."""
    scales = {study: workspace.pipeline_scale(study) for study in workspace.studies()}
    plans = [workspace.study(study, scale).plan for study, scale in scales.items() if scale]
    return [plan for plan in plans if plan.is_runnable]


def select(plan: Plan, arm: str | None = None, seed: int | None = None) -> list[tuple[str, int]]:
    if not plan.is_runnable:
        raise BadInput(
            f"nothing runs in {plan.study} at scale {plan.scale}: "
            "its figures come from `prespec import`"
        )
    if arm is not None and arm not in plan.arms:
        raise BadInput(f"{plan.study}: {unknown('arm', arm, plan.arms)}")
    of_arm = [run for run in plan.runs if arm in (None, run[0])]
    if runs := [run for run in of_arm if seed in (None, run[1])]:
        return runs
    seeds = dict.fromkeys(str(each) for _, each in of_arm)
    raise BadInput(f"{plan.study}: seed {seed} is not planned. Valid: {', '.join(seeds)}.")


def study_of(workspace: Workspace, arm: str, scale: str | None) -> str:
    """The one study that has this arm. A study file with a fault in it is passed over."""
    arms, faults = {}, []
    for study in workspace.studies():
        try:
            if scale is None or scale in workspace.scales(study):
                arms[study] = list(workspace.study(study, scale).plan.arms)
        except BadInput as error:
            faults.append(f"\n{error}")
    owners = [study for study in arms if arm in arms[study]]
    if len(owners) == 1:
        return owners[0]
    if owners:
        raise BadInput(f"arm {arm!r} is in {' and '.join(owners)}. Add -P study=NAME.")
    if scale and not arms and not faults:
        scales = (each for study in workspace.studies() for each in workspace.scales(study))
        raise BadInput(unknown("scale", scale, dict.fromkeys(scales)))
    names = dict.fromkeys(name for each in arms.values() for name in each)
    problem = unknown("arm", arm, names) if arm else f"add -P arm=NAME. Valid: {', '.join(names)}."
    raise BadInput(problem + "".join(faults))


def prepare(
    workspace: Workspace,
    plan: Plan,
    wanted: Sequence[tuple[str, int]],
    say: Callable[[str], None],
    again: bool = False,
) -> list[Run]:
    """Build the data and see that the plan is frozen.

    The runs of the arms' searches that do not count yet come first, and the comparison last.
    """
    for entry in filter(None, (plan.entry, plan.compare)):
        kit.require_for(plan.study, [entry])
        entry_closure(entry, {}, [workspace.root])  # a misspelt module must not be frozen
    command_closure(plan.command or [], [workspace.root])
    lock, is_new = freeze(workspace, plan, say)
    if is_new:
        say(f"{plan.study} was not frozen at scale {plan.scale}. Froze it as {lock.digest[:12]}.")
    data = build_data(workspace, plan)
    for line in data_changes(workspace, plan):
        say(line)
    seeds = draw_seeds(workspace, lock, say)

    def run(key: RunKey) -> Run:
        digests = {name: data[name] for name in plan.data_keys(key.arm)} if key.arm else {}
        if not key.is_arm:
            return Run(workspace, plan, lock.digest, key, digests)
        seed = seeds.get(key.seed or 0)
        return Run(workspace, plan, lock.digest, key, digests, again, drawn_seed=seed)

    runs = [run(RunKey("arm", arm, seed)) for arm, seed in wanted]
    if plan.searches:
        history = load_history(workspace, plan.study, plan.scale)
        needed = {key: None for arm in dict(wanted) for key in plan.search_runs(arm)}
        searching = [run(key) for key in needed if not history.counted_run(key)]
        runs = searching + [each.ready(history) or each for each in runs]
    return [*runs, run(STUDY_KEY)] if plan.compare else runs
