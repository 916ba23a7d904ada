"""Which runs wait for which, in whatever order the others are sealed."""

import json
import random

import pytest

from prespec.plan.keys import STUDY_KEY, RunKey
from prespec.plan.workspace import Workspace
from prespec.running.backlog import Backlog
from prespec.running.planned import Run

STUDY = {
    "title": "Three arms, of which two share a search",
    "entry": "toy:run",
    "compare": "toy:compare",
    "arms": {"a": {}, "b": {}, "c": {}},
    "groups": {"pair": ["a", "b"]},
    "seeds": [0, 1],
    "results": ["loss"],
    "tune": {"over": {"lr": [1, 2]}, "by": "min(loss)", "shared": ["pair"]},
}


def needs(run, other):
    if run.plan is not other.plan or run is other:
        return False
    return run.key.is_study or (run.key.is_arm and other.key in run.plan.search_runs(run.arm))


@pytest.mark.parametrize("seed", range(20))
def test_a_run_is_ready_exactly_when_all_that_it_needs_is_sealed(tmp_path, seed):
    workspace, chance, unsealed = Workspace(tmp_path), random.Random(seed), []
    for study in ("one", "two"):
        (tmp_path / "registry" / study).mkdir(parents=True)
        (tmp_path / "registry" / study / "study.yaml").write_text(json.dumps(STUDY))
        plan = workspace.study(study).plan
        keys = [*plan.search_runs("a"), *plan.search_runs("c"), STUDY_KEY]
        keys += [RunKey("arm", *each) for each in plan.runs]
        unsealed += [Run(workspace, plan, "", key, {}) for key in chance.sample(keys, 8)]
    backlog = Backlog(unsealed)
    while unsealed:
        free = {run for run in unsealed if not any(needs(run, other) for other in unsealed)}
        assert set(backlog.ready) == free and set(backlog) == set(unsealed)
        backlog.ready.remove(run := chance.choice(backlog.ready))
        backlog.settle(run)
        unsealed.remove(run)
