"""A run costs no pass over the registry, and still sees whatever others have written."""

import os
import shutil
from collections import Counter

import pytest
from measured_study import MeasuredStudy
from toy_runs import RULE, Untracked, execute, history, toy_workspace

from prespec.registry import store
from prespec.running.pace import Pace
from prespec.verdict import confounds, replication

PASSES = [(store, "listing"), (confounds, "Reading"), (replication, "rounds")]


@pytest.fixture
def calls(monkeypatch):
    counts = Counter()

    def count(owner, name):
        real = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *given: counts.update([name]) or real(*given))

    for each in [*PASSES, (Pace, "order")]:
        count(*each)
    return counts


def test_more_runs_and_replications_make_no_more_passes(tmp_path, calls):
    found = {}
    for seeds in (2, 6):
        (root := tmp_path / str(seeds)).mkdir()
        toy_workspace(root, seeds=list(range(seeds)))
        calls.clear()
        execute(root, "slow", jobs=1)
        (root / "toy_rule.py").write_text(RULE + "EDITED = True\n")
        assert len(execute(root, "slow", jobs=1).replications) == seeds
        assert calls["order"] <= 4 * seeds
        found[seeds] = [calls[name] for _, name in PASSES]
    assert found[2] == found[6] and all(found[2])


def test_a_record_written_within_the_same_tick_is_seen(tmp_path):
    study = MeasuredStudy(tmp_path, {"a": [1, 2]})
    study.run("a", 0, results={"x": 1})
    seen, then = study.history.refreshed(), (study.folder / "runs").stat()
    study.run("a", 1, results={"x": 2})
    os.utime(study.folder / "runs", ns=(then.st_atime_ns, then.st_mtime_ns))
    assert [run.seed for run in seen.refreshed().records] == [0, 1]
    assert [run.seed for run in seen.records] == [0]


def test_a_record_that_git_takes_or_brings_is_seen(tmp_path):
    study = MeasuredStudy(tmp_path, {"a": [1, 2]}).measured()
    os.utime(study.folder / "runs", (0, 0))  # so that the move falls in another tick
    seen = study.history.refreshed()
    path = study.folder / seen.records[1].path
    shutil.move(path, tmp_path / "away")
    assert len(seen.refreshed().records) == 1
    shutil.move(tmp_path / "away", path)
    os.utime(study.folder / "runs", (1, 1))
    assert len(seen.refreshed().records) == 2


def test_a_replication_that_another_command_has_just_made_is_not_made_again(tmp_path):
    root = toy_workspace(tmp_path, seeds=[0, 1])
    execute(root, "slow")
    (root / "toy_rule.py").write_text(RULE + "EDITED = True\n")

    class Meanwhile(Untracked):
        def unfollow(self, _):
            execute(root, "slow", seed=1)

    tally = execute(root, "slow", jobs=1, tracker=Meanwhile())
    assert (len(tally.sealed), tally.reused, len(history(root).records)) == (1, 1, 4)
