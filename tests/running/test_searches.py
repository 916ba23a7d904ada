"""An equal search for every arm, from the study file to the runs that use its winners."""

import json
import shutil

import pytest
from toy_runs import STUDY, call, execute, history, toy_workspace

from prespec.errors import BadInput
from prespec.plan.workspace import Workspace
from prespec.registry.amending import amend
from prespec.registry.searches import searches
from prespec.registry.verifying import faults
from prespec.verdict.flags import flags

# The loss is least where lr is `best`, and not finite from 9 up.
ENTRY = """
def run(config, ctx):
    held = abs(config["lr"] - config["best"]) if config["lr"] < 9 else float("nan")
    ctx.result(held=held, **({"loss": config["lr"]} if config["steps"] == 30 else {}))
"""
TUNE = {"over": {"lr": [1, 2, 3, 9]}, "by": "min(held)", "config": {"steps": 3}}
TUNED = {
    "config": {"lr": 0.01, "steps": 30},
    "factor": ["best"],
    "arms": {"two": {"best": 2}, "tie": {"best": 2.5}, "low": {"best": 0}},
    "files": [],
    "tune": TUNE,
}


def workspace(root, **changes):
    toy_workspace(root, **TUNED | changes).joinpath("toy.py").write_text(ENTRY)
    return root


def losses(root):
    past = history(root)
    return {arm: run.results["loss"] for arm in past.plan.arms for run in past.runs(arm)}


@pytest.fixture(scope="module")
def searched(tmp_path_factory):
    root = workspace(tmp_path_factory.mktemp("searched"))
    execute(root)
    return root


def test_each_arm_runs_with_its_own_winner_and_the_first_of_equals_wins(searched):
    assert losses(searched) == {"two": 2, "tie": 2, "low": 1}
    past = history(searched)
    assert {run.seed for each in searches(past) for c in each.candidates for run in c.runs} == {100}
    assert [c.diverged for c in searches(past)[0].candidates] == [False, False, False, True]
    assert faults(past.folder) == []


def test_a_winner_at_the_edge_is_the_only_flag(searched):
    assert [(f.kind, f.arms) for f in flags(history(searched))] == [("edge-of-search", ("low",))]


def test_a_fresh_clone_takes_the_winners_from_the_records(searched, tmp_path):
    root = shutil.copytree(
        searched, tmp_path / "clone", ignore=shutil.ignore_patterns("data", ".prespec")
    )
    made = [record for _, record in execute(root).sealed]
    assert [(r.key.purpose, bool(r.replicates)) for r in made] == [("arm", True)] * 3
    assert sorted(record.config["lr"] for record in made) == [1, 2, 2]


def test_a_wider_search_runs_only_its_new_candidates(searched, tmp_path):
    root = shutil.copytree(searched, tmp_path / "wider")
    wider = STUDY | TUNED | {"tune": TUNE | {"over": {"lr": [0, 1, 2, 3, 9]}}}
    (root / "registry/toy/study.yaml").write_text(json.dumps(wider))
    amend(Workspace(root), Workspace(root).study("toy").plan, "It ended at the edge.")
    assert [r.key.candidate for _, r in execute(root, "low").sealed] == ["lr_0", ""]
    assert losses(root) == {"low": 0}
    plan = Workspace(root).study("toy").plan
    assert len(amend(Workspace(root), plan, "A bug.", supersede=["low/search"]).supersedes) == 6


def test_mlflow_run_searches_first_and_a_group_shares_one_search(tmp_path):
    tune = TUNE | {"shared": ["pair"], "ranges": {"pair": {"lr": [1.5, 2.5, 4, 5]}}}
    root = workspace(tmp_path, groups={"pair": ["two", "low"]}, tune=tune)
    call(root, "mlflow", "run", ".", "-P", "arm=low")
    assert losses(root) == {"low": 1.5}
    assert {r.arm for r in history(root).records if r.key.purpose == "search"} == {"two"}


def test_an_arm_whose_candidates_all_diverge_does_not_run(tmp_path):
    root = workspace(tmp_path, tune=TUNE | {"over": {"lr": [9, 10]}})
    execute(root, "two")
    assert losses(root) == {}
    assert "no-winner" in [flag.kind for flag in flags(history(root))]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"tune": TUNE | {"seeds": [0]}}, "seeds of its own"),
        ({"tune": TUNE | {"by": "held"}}, r"min\(RESULT\)"),
        ({"tune": TUNE | {"ranges": {"two": {"lr": [1]}}}}, "must be equal"),
        ({"tune": TUNE | {"over": {"best": [1, 2]}}}, "the arms differ in this key"),
        ({"tune": TUNE | {"config": {"lr": 1}}}, "the search itself sets"),
        ({"tune": TUNE | {"shared": ["nobody"]}}, "unknown group"),
        ({"arms": {"two": {"best": 2, "lr": 5}}}, "this key is tuned"),
        ({"entry": None, "command": ["t", "{best}", "{seed}", "{steps}"]}, "also have {lr}"),
    ],
)
def test_an_unequal_or_leaky_search_is_refused(tmp_path, changes, cause):
    (tmp_path / "registry/toy").mkdir(parents=True)
    (tmp_path / "registry/toy/study.yaml").write_text(json.dumps(STUDY | TUNED | changes))
    with pytest.raises(BadInput, match=cause):
        Workspace(tmp_path).study("toy")
