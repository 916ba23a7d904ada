"""What runs, what is reused, and what a record says of each way in which a run can end."""

import shutil

import pytest
from toy_runs import RULE, commit, execute, git, history, roles, toy_workspace

from prespec.errors import BadInput
from prespec.plan.workspace import Workspace
from prespec.registry.amending import amend
from prespec.running.files import available, find_files
from prespec.running.planned import select, study_of


def test_a_record_holds_its_provenance_and_a_second_run_reuses_it(tmp_path):
    seen = "import os; ctx.result(threads=os.environ['OMP_NUM_THREADS'])"
    root = toy_workspace(tmp_path, threads=3, arms={"slow": {"last": seen}, "fast": {"lr": 0.1}})
    execute(root, jobs=1)
    past = history(root)
    slow, fast = past.counted("slow", 0), past.counted("fast", 0)
    assert slow.results == {"loss": pytest.approx(3 * 0.99**30), "threads": "3"}
    assert set(slow.code.files) == {"toy", "toy_rule"}
    assert (fast.code.commit, fast.code.dirty) == (git(root, "rev-parse", "HEAD"), False)
    assert len(past.evidence(slow).curves["loss"]) == 30
    again = execute(root)
    assert (again.sealed, again.reused) == ([], 2)
    assert not list(root.glob(".prespec/attempts/**/checkpoints"))


def test_changed_code_replicates_once_and_leaves_the_counted_files(tmp_path):
    root = toy_workspace(tmp_path, seed_band={"loss": 0.01})
    execute(root, "slow")
    (root / "toy_rule.py").write_text(RULE.replace("1 - lr", "1 - lr * (step < 7)"))
    (match,) = execute(root, "slow").replications
    assert (match.outcome, match.curves_part_at) == ("different", 7)
    assert match.changes == ["input: toy_rule.py"] and match.repeat.code.dirty
    assert not execute(root, "slow").sealed
    folders = {find_files(Workspace(root), history(root), r) for r in history(root).records}
    assert len(folders - {None}) == 2
    shutil.rmtree(find_files(Workspace(root), history(root), match.original))
    assert available(Workspace(root), history(root), match.original)[0] == match.repeat


@pytest.mark.parametrize("damage", [lambda file: file.unlink(), lambda file: file.write_text("0")])
def test_lost_files_come_back_with_an_identical_replication(tmp_path, damage):
    root = toy_workspace(tmp_path)
    execute(root, "slow")
    damage(next(root.glob("data/runs/**/weights.txt")))
    counted = history(root).counted("slow", 0)
    assert find_files(Workspace(root), history(root), counted) is None
    assert [match.outcome for match in execute(root, "slow").replications] == ["identical"]
    assert find_files(Workspace(root), history(root), counted)


ENDINGS = {
    "sound": ("", "complete", ""),
    "raises": ("1 / 0", "failed", "ZeroDivisionError: division by zero"),
    "exits": ("raise SystemExit(0)", "failed", "SystemExit"),
    "vanishes": ("import os; os._exit(0)", "failed", "ended with status 0"),
    "shot": ("import os; os.kill(os.getpid(), 9)", "failed", "SIGKILL"),
    "gives-up": ("import prespec.context as c; raise c.Diverged('at 3')", "diverged", "at 3"),
    "nan": ("ctx.result(loss=float('nan'))", "diverged", "not finite: loss"),
    "no-file": ("(ctx.dir / 'weights.txt').unlink()", "incomplete", "lacks weights.txt"),
    "nested": ("ctx.result(loss={'a': 1})", "incomplete", "left out loss"),
    "surrogate": ("ctx.result(note=chr(0xD800))", "failed", "cannot hold"),
}


def test_each_ending_is_on_record_and_stops_no_other_arm(tmp_path):
    root = toy_workspace(tmp_path, arms={arm: {"last": e[0]} for arm, e in ENDINGS.items()})
    execute(root)
    records = {record.arm: record for record in history(root).records}
    for arm, (_, status, reason) in ENDINGS.items():
        assert records[arm].status == status and reason in records[arm].reason, records[arm]
    assert all("loss" in record.results for arm, record in records.items() if arm != "nested")
    assert "Traceback" in history(root).evidence(records["raises"]).log
    retried = {record.arm for _, record in execute(root).sealed}
    assert retried == set(ENDINGS) - {"sound", "gives-up", "nan"}


def test_the_comparison_runs_once_every_arm_counts_and_again_for_a_new_arm(tmp_path):
    arms = {"slow": {}, "nan": {"last": ENDINGS["nan"][0]}}
    root = toy_workspace(tmp_path, compare="toy:compare", study_results=["spread"], arms=arms)
    execute(root, "slow")
    assert roles(root) == [("slow", "counted")]
    execute(root)
    assert history(root).comparison().results == {"spread": 0, "compared": 1}
    assert not execute(root).sealed
    study = root / "registry/toy/study.yaml"
    study.write_text(study.read_text().replace('"slow": {}', '"slow": {}, "fast": {"lr": 0.1}'))
    with pytest.raises(BadInput, match="prespec amend"):
        execute(root)
    amend(Workspace(root), Workspace(root).study("toy").plan, "One more arm")
    assert [record.arm for _, record in execute(root).sealed] == ["fast", ""]
    assert history(root).comparison().results["compared"] == 2


def test_a_comparison_says_when_it_read_a_replication(tmp_path):
    noisy = "(ctx.dir / 'time').write_text(str(time.time_ns()))"
    root = toy_workspace(
        tmp_path, compare="toy:compare", config={"lr": 0.01, "last": noisy}, factor=["lr"]
    )
    execute(root, "slow")
    shutil.rmtree(root / "data/runs")
    execute(root)
    assert history(root).comparison().reason == "read the files of a replication of slow seed 0"


def test_the_longest_runs_start_first(tmp_path):
    arms = {"short": {}, "long": {"first": "time.sleep(1.5)"}}
    root = toy_workspace(tmp_path, arms=arms, seeds=[0, 1])
    order = [record.label for _, record in execute(root, jobs=1).sealed]
    assert order == ["short seed 0", "long seed 0", "long seed 1", "short seed 1"]


def test_two_clones_that_ran_different_arms_merge(tmp_path):
    first, second = toy_workspace(tmp_path / "first"), tmp_path / "second"
    git(tmp_path, "clone", "-q", "first", "second")
    for root, arm in ((first, "slow"), (second, "fast")):
        execute(root, arm)
        commit(root)
    git(first, "pull", "-q", "--no-rebase", "--no-edit", str(second), "main")
    assert roles(first) == [("slow", "counted"), ("fast", "counted")]


def test_an_arm_finds_its_study_and_a_wrong_name_lists_the_right_ones(tmp_path):
    root = toy_workspace(tmp_path)
    assert study_of(Workspace(root), "fast", None) == "toy"
    with pytest.raises(BadInput, match="Did you mean 'fast'. Valid: slow, fast"):
        study_of(Workspace(root), "fats", None)
    with pytest.raises(BadInput, match="unknown scale 'huge'. Valid: default"):
        study_of(Workspace(root), "fast", "huge")
    with pytest.raises(BadInput, match="seed 5 is not planned. Valid: 0"):
        select(Workspace(root).study("toy").plan, "fast", 5)
    shutil.copytree(root / "registry/toy", root / "registry/twin")
    with pytest.raises(BadInput, match="in toy and twin"):
        study_of(Workspace(root), "fast", None)


def test_a_study_with_a_misspelt_entry_is_not_frozen(tmp_path):
    root = toy_workspace(tmp_path, entry="tyo:run")
    with pytest.raises(BadInput, match="no module 'tyo'"):
        execute(root)
    assert not history(root).locks
