"""`reproduce` runs the recorded code, or says that it cannot."""

import pytest
from toy_runs import commit, execute, git, history, toy_workspace

from prespec.errors import PrespecError
from prespec.plan.workspace import Workspace
from prespec.running.code import checkout
from prespec.running.planned import Run


def rerun(root, say):
    past = history(root)
    (record,) = past.records
    run = Run(Workspace(root), past.plan, record.lock, record.key, {})
    checkout._unpack.cache_clear()  # as in a new command
    return checkout.at_recorded_code(run, record.code, past.folder / record.path, say)


def test_a_shallow_clone_is_refused_until_it_has_the_runs_commit(tmp_path):
    first, clone, said = toy_workspace(tmp_path / "first"), tmp_path / "clone", []
    ran_at = git(first, "rev-parse", "HEAD")
    execute(first, "slow")
    commit(first)
    git(tmp_path, "clone", "-q", "--depth=1", first.as_uri(), "unchanged")
    assert rerun(tmp_path / "unchanged", said.append).commit is None and not said

    (first / "toy_rule.py").write_text("def decay(loss, lr, step):\n    return loss / 2\n")
    commit(first)
    git(tmp_path, "clone", "-q", "--depth=1", first.as_uri(), "clone")
    with pytest.raises(PrespecError, match=f"{ran_at[:10]}.*git fetch --unshallow"):
        rerun(clone, said.append)
    git(clone, "fetch", "-q", "--unshallow")
    assert rerun(clone, said.append).commit == ran_at and ran_at[:10] in said[0]
