"""A trial: one arm, in the foreground, that freezes and counts nothing."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

from prespec import kit
from prespec.errors import BadInput, unknown
from prespec.layout import TRIALS
from prespec.masking import Redactor
from prespec.plan.command import takes_seed
from prespec.plan.configs import covering, flatten, merge, nested
from prespec.plan.keys import RunKey
from prespec.plan.schema import Plan
from prespec.plan.workspace import Workspace
from prespec.registry import store
from prespec.registry.earlier import fingerprint
from prespec.registry.formats import Evidence, Record, Trial, now
from prespec.registry.history import load_history
from prespec.running.data import build_data
from prespec.running.job import run_in_foreground
from prespec.running.planned import Run, select
from prespec.running.sealing import Sealer, ended

FIRST_SEED = 9999


@dataclass(frozen=True)
class Tried:
    record: Record  # what would have been recorded
    evidence: Evidence
    folder: Path


def try_arm(
    workspace: Workspace,
    plan: Plan,
    arm: str,
    settings: Mapping[str, Any],
    debug: bool,
    say: Callable[[str], None],
) -> Tried:
    """`settings` override the arm's config, by dotted key."""
    select(plan, arm)
    kit.require_for(plan.study, [plan.entry or ""])
    config = _config(workspace, plan, arm, settings, say)
    tried = plan.model_copy(
        update={"arms": plan.arms | {arm: plan.arms[arm].model_copy(update={"config": config})}}
    )
    digest, seed = fingerprint(tried, arm, config), _unplanned_seed(plan)
    if not takes_seed(plan):
        _refuse_a_planned_run(plan, digest)
    run = Run(workspace, tried, "", RunKey("arm", arm, seed), {})
    run.closure()  # refuses a misspelt module or script
    build_data(workspace, plan)
    key = RunKey("trial", arm, seed if takes_seed(plan) else None)
    trial = Trial(key=key, started=now(), fingerprint=digest)
    trial = store.write_trial(workspace.registry / plan.study / plan.scale, trial)
    say(f"Trying {plan.study}/{arm}" + (f" with seed {seed}." if takes_seed(plan) else "."))
    folder, started = workspace.root / TRIALS / plan.study / trial.name, time.monotonic()
    ending = run_in_foreground(run, folder, config, debug)
    draft = ended(
        Record(lock="", key=run.key, started=trial.started), ending, time.monotonic() - started
    )
    record, evidence = Sealer(workspace, Redactor(workspace.root), say).gather(tried, draft, folder)
    return Tried(record, evidence, folder)


def _config(
    workspace: Workspace,
    plan: Plan,
    arm: str,
    settings: Mapping[str, Any],
    say: Callable[[str], None],
) -> dict[str, Any]:
    """A tuned key takes the search's winner or, until there is one, its middle level."""
    config = plan.arms[arm].config
    if search := plan.search_of(arm):
        history = load_history(workspace, plan.study, plan.scale)
        tuned = history.tuned(arm) if history.locks else None
        if not tuned:
            tuned = {key: levels[len(levels) // 2] for key, levels in search.over.items()}
            for key in tuned.keys() - settings.keys():
                say(f"The search has no winner yet, so {key} is {tuned[key]!r}.")
        config = merge(config, nested(tuned))
    known = flatten(config)
    for key in settings:
        if not any(covering(each, [key]) for each in known):
            raise BadInput(f"--set: {unknown('config key', key, known)}")
    return merge(config, nested(settings))


def _unplanned_seed(plan: Plan) -> int:
    used = {seed for each in plan.arms.values() for seed in each.seeds}
    used.update(seed for each in plan.searches.values() for seed in each.seeds)
    return next(seed for seed in count(FIRST_SEED) if seed not in used)


def _refuse_a_planned_run(plan: Plan, digest: str) -> None:
    for name, arm in plan.arms.items():
        if fingerprint(plan, name, arm.config) == digest:
            raise BadInput(
                f"the script takes no seed, so this trial would be the planned run of {name}, and "
                "you would have seen its result. Change a setting that no search tunes, such as "
                "its length, with --set KEY=VALUE"
            )
