"""Machines that share only git split a plan, search included, and merge without conflict."""

import pytest
from toy_runs import call, commit, execute, git, history, toy_workspace

from prespec.errors import BadInput
from prespec.running.shards import Shard

TUNED = {
    "config": {"lr": 0.01, "first": None},
    "factor": ["first"],
    "arms": {"plain": {}, "other": {"first": "pass"}},
    "tune": {"over": {"lr": [0.01, 0.03]}, "by": "min(loss)", "seeds": [100]},
}


def test_shards_search_then_wait_for_each_other_then_train(tmp_path, capsys):
    clones = [toy_workspace(tmp_path / "first", **TUNED), tmp_path / "second"]
    git(tmp_path, "clone", "-q", "first", "second")

    def run_and_merge():
        tallies = [execute(root, shard=f"{n}/2") for n, root in enumerate(clones, 1)]
        for root in clones:
            commit(root)
        for root, other in (clones, clones[::-1]):
            git(root, "pull", "-q", "--no-rebase", "--no-edit", str(other), "main")
        return [(len(tally.sealed), len(tally.unready)) for tally in tallies]

    assert run_and_merge() == [(2, 1), (2, 1)]
    assert "toy/plain cannot start: its search has no counted run of" in capsys.readouterr().out
    assert run_and_merge() == [(1, 0), (1, 0)]
    past = history(clones[1])
    assert len(past.records) == 6 and not past.unrun
    assert [past.counted(arm, 0).config["lr"] for arm in past.plan.arms] == [0.03, 0.03]


def test_a_stopped_search_run_resumes_and_the_arm_waits_for_it(tmp_path):
    once = "if not Path('pause').exists(): Path('pause').touch(); saved.write_text('[4, 3]'); 1 / 0"
    root = toy_workspace(tmp_path, **TUNED | {"arms": {"plain": {"first": once}}})
    tally = execute(root, jobs=1)
    assert [r.status for _, r in tally.sealed] == ["failed", "complete"] and len(tally.unready) == 1
    (_, resumed), (_, trained) = execute(root).sealed
    assert resumed.resumes == tally.sealed[0][1].id and trained.key.is_arm


@pytest.mark.parametrize("text", ["0/2", "3/2", "2", "1/0", "a/b"])
def test_a_share_that_does_not_exist_is_refused(text):
    with pytest.raises(BadInput, match="expected I/N"):
        Shard.parse(text)


def test_a_shard_writes_only_what_merges(tmp_path, empty_store):
    (toy_workspace(tmp_path) / "mlflow.db").write_bytes(empty_store)
    assert "run `prespec cards`" in call(tmp_path, "prespec", "run", "toy", "--shard", "2/2")
    assert [record.arm for record in history(tmp_path).records] == ["fast"]
    assert git(tmp_path, "status", "--porcelain") == "?? registry/toy/default/"
