"""Exports that the tools themselves write. In each, a ends at 2.5 and b at 2.0."""

import sys

import pytest
from toy_runs import call, commit, git

LOSSES = {0.1: 2.5, 0.2: 2.0}


def test_tensorboards_events_cut_short_or_whole(study):
    from tensorboardX import SummaryWriter

    registry = study("curves: [loss]")
    for arm, loss in (("a", 2.5), ("b", 2.1)):
        with SummaryWriter(str(registry.root / arm)) as writer:
            for step in range(1, 300):
                writer.add_scalar("loss", loss + 299 - step, step)
                writer.add_scalar("lr", 1 / step, step)
    with next((registry.root / "b").iterdir()).open("ab") as file:
        file.write(b"\x30\0\0")
    for arm in "ab":
        registry.import_(arm, "--arm", arm)
    history = registry.history
    assert registry.losses == [2.5, 2.1] and history.counted("a", 0).start_known
    assert len(history.evidence(history.counted("b", 0)).curves["loss"]) == 299


def test_optunas_trials(study):
    import optuna

    def objective(trial):
        lr = trial.suggest_categorical("lr", [0.1, 0.2, 0.3])
        if trial.number == 0:
            trial.report(0.5, 1)
            raise optuna.TrialPruned
        return LOSSES.get(lr, 0)

    registry = study()
    registry.freeze()
    search = optuna.create_study()
    for lr in (0.2, 0.1, 0.2, 0.3):
        search.enqueue_trial({"lr": lr})
    search.optimize(objective, n_trials=4)
    registry.read(search.trials_dataframe().to_csv(), "--skip-unplanned")
    assert [role for _, role in registry.roles] == ["stopped", "counted", "counted"]
    assert registry.losses == [2.5, 2.0] and not registry.verdict.predictions["P1"].post_hoc


@pytest.mark.slow
def test_mlflows_two_exports_are_the_runs_that_its_store_has(study, monkeypatch):
    registry = study()
    registry.freeze()
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{registry.root}/old.db")
    script = f"""
import mlflow
mlflow.set_experiment("old")
for lr, loss in {LOSSES}.items():
    with mlflow.start_run():
        mlflow.log_params(dict(lr=lr, seed=0, loss="mse"))
        with mlflow.start_run(nested=True):
            mlflow.log_params(dict(lr=lr, seed=0))
            mlflow.log_metric("loss", 9)
        mlflow.log_metric("loss", loss)
mlflow.search_runs().to_csv("search.csv")
"""
    call(registry.root, sys.executable, "-c", script)
    call(registry.root, "mlflow", "experiments", "csv", "-x", "1", "-o", "command.csv")
    registry.import_("search.csv")
    assert registry.losses == [2.5, 2.0] and not registry.verdict.predictions["P1"].post_hoc
    assert "2 already there" in registry.import_("command.csv")
    assert "2 already there" in registry.import_("--mlflow", "old")


@pytest.mark.slow
def test_dvcs_experiments(study, monkeypatch):
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_NAME", "Test")
        monkeypatch.setenv(f"GIT_{role}_EMAIL", "test@example.com")
    registry = study()
    root = registry.root / "project"
    root.mkdir()
    git(root, "init", "-q")
    call(root, "dvc", "init", "-q")
    (root / "params.yaml").write_text("train: {lr: 0.1}\n")
    (root / "train.py").write_text(
        "import json, yaml\nlr = yaml.safe_load(open('params.yaml'))['train']['lr']\n"
        f"json.dump(dict(loss={LOSSES}[lr]), open('metrics.json', 'w'))"
    )
    stage = "{cmd: python train.py, params: [train.lr], metrics: [metrics.json: {cache: false}]}"
    (root / "dvc.yaml").write_text(f"stages: {{train: {stage}}}\n")
    commit(root)
    for lr in LOSSES:
        call(root, "dvc", "exp", "run", "-S", f"train.lr={lr}")
    assert "DVC's baselines" in registry.read(call(root, "dvc", "exp", "show", "--csv"))
    assert registry.losses == [2.5, 2.0]


@pytest.mark.slow
def test_offline_wandb_runs(study, monkeypatch):
    registry = study()
    for name in ("CONFIG", "CACHE", "DATA"):
        monkeypatch.setenv(f"WANDB_{name}_DIR", str(registry.root / ".home"))
    script = f"""
import wandb
for lr, loss, status in [(0.2, 0, 1), *((*each, 0) for each in {LOSSES}.items())]:
    run = wandb.init(mode="offline", config=dict(optim=dict(lr=lr)))
    for value in (3, loss):
        run.log(dict(loss=value, lr=value))
    run.finish(status)
"""
    call(registry.root, sys.executable, "-c", script, WANDB_ERROR_REPORTING="false")
    assert "holds 3 W&B runs" in registry.import_("wandb", status=2)
    registry.import_(*registry.root.glob("wandb/offline-run-*"))
    assert [role for _, role in registry.roles] == ["failed", "counted", "counted"]
    assert registry.losses == [2.5, 2.0]
