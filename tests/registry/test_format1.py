"""A registry written by the first release opens, whole, and can be continued."""

import json
import shutil
from pathlib import Path

import pytest
from toy_runs import call

from prespec.plan.workspace import Workspace
from prespec.registry.freezing import plan_changes
from prespec.registry.history import load_history
from prespec.verdict.evaluate import evaluate
from prespec.verdict.summary import summary

STORED = Path(__file__).with_name("format1")


@pytest.fixture
def root(tmp_path):
    return shutil.copytree(STORED / "workspace", tmp_path / "workspace")


def as_stored(now, then):
    """Today's JSON, less the keys that the first release did not print."""
    if isinstance(then, dict):
        return {key: as_stored(now[key], value) for key, value in then.items()}
    if isinstance(then, list):
        return [as_stored(*pair) for pair in zip(now, then, strict=True)]
    return now


@pytest.mark.parametrize("study", ["toy", "sheet"])
def test_it_opens_with_the_same_verdict_and_asks_for_no_amendment(root, study):
    workspace, then = Workspace(root), json.loads((STORED / f"{study}.json").read_text())
    history = load_history(workspace, study, "default")
    assert {each.format for each in (*history.locks, *history.records)} == {1}
    assert as_stored(json.loads(json.dumps(summary(history))), then) == then
    assert plan_changes(history.plan, workspace.study(study).plan) == []


def test_every_kind_of_record_keeps_its_part(root):
    history = load_history(Workspace(root), "toy", "default")
    parts = {(record.key.purpose, history.role(record)) for record in history.records}
    roles = ("attempt", "counted", "replication", "superseded")
    assert parts >= {*(("arm", role) for role in roles), ("study", "superseded")}
    assert len(history.evidence(history.counted("slow", 0)).curves["loss"]) == 5


def test_its_cards_are_out_of_date_and_not_tampered_with(root):
    assert "prespec cards" in call(root, "prespec", "verify")


def test_it_can_be_continued_and_no_stored_file_is_rewritten(root):
    stored = {path: path.read_bytes() for path in root.glob("registry/**/*.json")}
    call(root, "prespec", "run", "toy/faster")
    history = load_history(Workspace(root), "toy", "default")
    assert summary(history)["predictions"]["P4"]["outcome"] == "true"
    assert evaluate(history, "faster.loss < slow.loss").value is True  # across the two formats
    call(root, "prespec", "amend", "toy", "--supersede", "slow/0", "--reason", "Once more.")
    call(root, "prespec", "verify")
    assert {path: path.read_bytes() for path in stored} == stored
