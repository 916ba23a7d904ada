"""`mlflow run`, `dvc repro` and `prespec reproduce`, typed as a user types them."""

import json
import shutil

import pytest
from click.testing import CliRunner
from toy_runs import (
    PROJECT,
    RULE,
    bare_workspace,
    call,
    commit,
    execute,
    git,
    history,
    mlflow_runs,
    query,
    roles,
    toy_workspace,
)

from prespec.cli.main import main


@pytest.fixture
def prespec(tmp_path, monkeypatch, empty_store):
    """The command, in this process, in a toy workspace."""
    (toy_workspace(tmp_path) / "mlflow.db").write_bytes(empty_store)
    monkeypatch.chdir(tmp_path)

    def invoke(*arguments, status=0):
        result = CliRunner().invoke(main, arguments, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.output

    return invoke


def test_both_commands_train_the_shipped_ladder_at_smoke_scale(tmp_path, empty_store):
    root = bare_workspace(tmp_path)
    (root / "mlflow.db").write_bytes(empty_store)
    (root / "registry/ladder").mkdir()
    shutil.copy(PROJECT / "registry/ladder/study.yaml", root / "registry/ladder")
    params = root / "params.yaml"
    params.write_text(params.read_text().replace("scale: standard", "scale: smoke"))
    commit(root)

    output = call(root, "mlflow", "run", ".", "-P", "arm=attention")
    assert "Result of ladder/attention seed 0: ppl" in output
    assert "Card: cards/ladder/smoke/attention.md" in output
    assert "data/streams" in (root / "dvc.lock").read_text()
    pool = damaged_pool(root)

    assert "4 complete, 1 already done" in call(root, "dvc", "repro")
    past = history(root, "ladder", "smoke")
    assert len({str(record.data) for record in past.records}) == 1 and pool.stat().st_size > 7
    assert all((root / f"cards/ladder/smoke/{arm}.md").exists() for arm in past.plan.arms)
    runs = mlflow_runs(root / "mlflow.db")
    assert [(run[0], run[2]) for run in runs] == [("ladder", "FINISHED")] * 5
    assert len(query(root / "mlflow.db", "SELECT 1 FROM model_versions")) == 5
    assert len(query(root / "mlflow.db", "SELECT 1 FROM datasets")) == 2
    changed = {line.split()[-1] for line in git(root, "status", "--porcelain").splitlines()}
    assert changed == {"cards/", "dvc.lock", "registry/ladder/smoke/"}

    for lost in ("data/runs", "mlruns"):
        shutil.rmtree(root / lost)
    (root / "mlflow.db").write_bytes(empty_store)
    call(root, "prespec", "sync")
    assert mlflow_runs(root / "mlflow.db") == runs
    assert len(query(root / "mlflow.db", "SELECT 1 FROM model_versions")) == 5


def damaged_pool(root):
    file = max(root.glob("data/pools/sotu-smoke/*.bin"), key=lambda path: path.stat().st_size)
    file.write_bytes(b"damaged")
    return file


def test_the_pipeline_survives_a_crash_and_a_second_clone_trains_nothing(tmp_path, empty_store):
    arms = {"slow": {}, "fast": {"first": "assert not Path('pause').exists(), 'planted'"}}
    first = toy_workspace(tmp_path / "first", arms=arms)
    (first / "mlflow.db").write_bytes(empty_store)
    (first / "pause").touch()
    output = call(first, "dvc", "repro", status=255)
    assert "AssertionError: planted" in output and "no counted run of toy/fast seed 0" in output
    assert "planted" in (first / "cards/toy/default/RESULT.md").read_text()
    (first / "pause").unlink()
    assert "1 complete, 1 already done" in call(first, "dvc", "repro")
    assert "toy.fast.loss" in call(first, "dvc", "metrics", "show")
    plots = json.loads(call(first, "dvc", "plots", "show", "--json"))
    assert '"arm": "fast"' in json.dumps(plots["data"]["data/metrics/curves/toy.loss.csv"])

    call(first, "dvc", "remote", "add", "-d", "shared", str(tmp_path / "remote"))
    call(first, "dvc", "push")
    commit(first)
    git(tmp_path, "clone", "-q", "first", "second")
    second = tmp_path / "second"
    call(second, "dvc", "pull")
    assert "Runs: 2 already done." in call(second, "dvc", "repro")
    assert git(second, "status", "--porcelain") == ""


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--amr", "fast"], "unknown parameter 'amr'. Did you mean 'arm'? Valid: arm, study"),
        (["--arm", "fats"], "Valid: slow, fast"),
        (["--arm", "fats", "--study", "toy"], "Valid: slow, fast"),
        ([], "add -P arm=NAME. Valid: slow, fast"),
        (["--arm", "fast", "--seed", "one"], "expected a whole number"),
        (["--arm", "fast", "--study", "../toy"], "Valid: toy"),
    ],
)
def test_a_wrong_parameter_lists_the_valid_ones_and_leaves_nothing(
    tmp_path, prespec, arguments, message
):
    assert message in prespec("launch", *arguments, status=2)
    assert git(tmp_path, "status", "--porcelain") == ""


def test_reproduce_refuses_a_run_that_never_counted(prespec):
    assert "no counted run" in prespec("reproduce", "toy/slow", status=2)


@pytest.mark.parametrize("is_dirty", [False, True])
def test_reproduce_goes_back_to_the_recorded_code(tmp_path, prespec, is_dirty):
    if is_dirty:
        (tmp_path / "toy_rule.py").write_text(RULE.replace("1 - lr", "1 - 3 * lr"))
    execute(tmp_path, "slow")
    commit(tmp_path)
    (tmp_path / "toy_rule.py").write_text(RULE.replace("1 - lr", "1 - lr / 2"))
    commit(tmp_path)
    output = prespec("reproduce", "toy/slow")
    assert "runs at commit" in output and "bit-identical" in output
    assert roles(tmp_path) == [("slow", "counted"), ("slow", "replication")]


def test_reproduce_names_what_changed_when_the_recorded_code_is_lost(tmp_path, prespec):
    (tmp_path / "toy_rule.py").write_text(RULE.replace("1 - lr", "1 - lr * (step < 12)"))
    execute(tmp_path, "slow")
    (tmp_path / "toy_rule.py").write_text(RULE)
    output = prespec("reproduce", "toy/slow", status=1)
    for words in ("different from", "curves part at step 12", "changed input: toy_rule.py"):
        assert words in output
