"""Runs' files outlive DVC's commands, and no run starts in a copy that will be thrown away."""

from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from toy_runs import call, commit, execute, git, history, toy_workspace

from prespec.errors import BadInput
from prespec.plan.workspace import Workspace
from prespec.running.files import missing_files
from prespec.running.temporary import refuse_temporary
from prespec.running.versioning import Versioner

HIDDEN = "for d in (ctx.dir / 'mlruns', ctx.dir / '.venv'): d.mkdir(); (d / 'x').write_text('x')"


def run(root, arm):
    with Versioner(root, print):
        return execute(root, arm)


def missing(root):
    return [record.arm for record in missing_files(Workspace(root), history(root))]


def test_files_survive_a_forced_pull_or_come_back_without_training(tmp_path, capsys):
    first = toy_workspace(tmp_path / "first", config={"lr": 0.01, "last": HIDDEN}, factor=["lr"])
    (first / ".dvcignore").write_text(".venv/\nmlruns/\n")  # as in an earlier release
    with (first / ".dvc/config").open("a") as settings:
        settings.write(f"    remote = team\n['remote \"team\"']\n    url = {tmp_path}/remote\n")
    run(first, "slow")
    call(first, "dvc", "push")
    call(first, "dvc", "pull", "--force")
    assert missing(first) == [] and len(history(first).counted("slow", 0).files) == 3

    commit(first)
    git(tmp_path, "clone", "-q", "first", "second")
    second = tmp_path / "second"
    run(second, "fast")
    assert "has not pulled" in capsys.readouterr().out
    call(second, "dvc", "pull")
    assert missing(second) == ["fast"]
    assert execute(second).reused == 2 and missing(second) == []
    assert "DVC's cache gave back the files of 1 run." in capsys.readouterr().out


def test_a_temporary_experiment_is_refused_before_anything_runs(tmp_path):
    root = toy_workspace(tmp_path, arms={"slow": {"first": f"open('{tmp_path}/pause', 'w')"}})
    output = call(root, "dvc", "exp", "run", "--temp", status=None)
    assert "Type `dvc exp run` or `dvc repro`" in output and not (root / "pause").exists()


@pytest.mark.slow
def test_mlflow_run_of_a_git_url_is_refused_before_anything_runs(tmp_path):
    root = toy_workspace(
        tmp_path / "study", arms={"slow": {"first": f"open('{tmp_path}/ran', 'w')"}}
    )
    rewrite = {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": f"url.{root}.insteadOf"}
    rewrite["GIT_ALLOW_PROTOCOL"] = "file"
    url = "made-up://host/study"  # git reads it as the folder, and MLflow as remote
    command = ["mlflow", "run", url, "-P", "arm=slow"]
    output = call(tmp_path, *command, status=1, **rewrite, GIT_CONFIG_VALUE_0=url)
    assert "git clone URL" in output and not (tmp_path / "ran").exists()


def test_only_mlflows_own_clone_is_taken_for_temporary(tmp_path, monkeypatch):
    from mlflow.projects.utils import _fetch_git_repo

    monkeypatch.setenv("MLFLOW_RUN_ID", "launch")
    source = toy_workspace(tmp_path)
    with TemporaryDirectory() as users, TemporaryDirectory() as mlflows:
        git(source, "clone", "-q", ".", users)
        git(users, "fetch", "-q")
        refuse_temporary(Path(users))
        _fetch_git_repo(source.as_uri(), None, mlflows)
        with pytest.raises(BadInput, match="git clone URL"):
            refuse_temporary(Path(mlflows))


def test_a_conflict_in_dvcs_lock_is_mended_by_the_next_command(tmp_path, capsys):
    first, second = toy_workspace(tmp_path / "first"), tmp_path / "second"
    git(tmp_path, "clone", "-q", "first", "second")
    for root, arm in ((first, "slow"), (second, "fast")):
        run(root, arm)
        commit(root)
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    assert "dvc.lock" in call(first, "git", *identity, "pull", "--no-rebase", second, status=1)
    assert run(first, "slow").reused == 1
    assert "Type `git add dvc.lock`" in capsys.readouterr().out
    call(first, "dvc", "checkout", "--force")
    assert missing(first) == ["fast"]  # which only the other clone has
