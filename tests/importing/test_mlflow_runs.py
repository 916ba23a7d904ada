import time

import pytest
from warmup_registry import STUDY, WarmupRegistry

from prespec.importing import mlflow_runs
from prespec.tracking.database import open_store

HOUR_MS = 3_600_000


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    """A real store: runs of the three arms an hour from now, and some oddities."""
    root = tmp_path_factory.mktemp("store")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{root}/old.db")
        client = open_store(root, print)
        experiment = client.create_experiment("old")

        def run(arm, seed, loss, *, batch="good", hours=1.0, status="FINISHED", step=1, **tags):
            start = int(time.time() * 1000 + hours * HOUR_MS)
            made = client.create_run(experiment, start, tags | {"batch": batch}, run_name=arm)
            run_id = made.info.run_id
            client.log_param(run_id, "seed", seed)
            client.log_metric(run_id, "Loss", 9, step=0)
            client.log_metric(run_id, "Loss", loss, step=step)
            client.log_metric(run_id, "tokens", 100)
            if status != "RUNNING":
                client.set_terminated(run_id, status, start + 2000)
            return run_id

        for arm, loss in [("cold", 3), ("short", 2.5), ("long", 2)]:
            for seed in range(3):
                run(arm, seed, loss)
        run("cold", 0, 0, hours=2)
        run("cold", 1, 0, hours=0.5, status="FAILED")
        run("cold", 2, 0, hours=0.5, status="RUNNING")
        run("cold", 2, 0, hours=0.5, **{"prespec.attempt": "x"})
        run("cold", 0, 3, batch="early", hours=-1)
        run("long", 0, float("inf"), batch="infinite")
        parent = run("long", 0, 2, batch="folds")
        for loss in (3, 1):
            run("long", 0, loss, batch="folds", hours=0.5, **{"mlflow.parentRunId": parent})
        sweep = run("sweep", 0, 0, batch="sweep")
        run("trial", 0, 2, batch="sweep", warmup_steps="50", **{"mlflow.parentRunId": sweep})
        run("trial", 0, 2, batch="sweep", warmup_steps="70", **{"mlflow.parentRunId": sweep})
        run("long", 0, 3, batch="halves", step=500)
        run("long", 0, 2, batch="halves", step=1000, hours=2)
        run("long", 0, 2, batch="mislabelled", warmup_steps="10")
        run("stray", 0, 1, batch="stray", variant="long")
        yield


@pytest.fixture
def registry(store, tmp_path):
    return WarmupRegistry(tmp_path, STUDY + "curves: [loss]\n")


def imported(registry, batch, *options):
    query = f"tags.batch = '{batch}'"
    return registry.cli("import", "warmup", "--mlflow", "old", "--filter", query, *options)


def test_every_page_is_imported_once_and_the_first_run_to_finish_counts(registry, monkeypatch):
    monkeypatch.setattr(mlflow_runs, "PAGE", 4)
    output = imported(registry, "good").output
    assert "1: still running" in output and "1: made by prespec" in output
    history = registry.history
    roles = [history.role(record) for record in history.records]
    assert roles == ["attempt", *["counted"] * 9, "replication"]
    assert registry.value("arms.loss") == [3, 2.5, 2]
    assert all(record.start_known and record.kind == "reported" for record in history.records)
    assert history.evidence(history.counted("long", 0)).curves == {"loss": [(0, 9), (1, 2)]}
    assert "11 already there" in imported(registry, "good").output


def test_a_run_from_before_the_lock_is_not_preregistered(registry):
    assert "Not pre-registered" in imported(registry, "early").output
    imported(registry, "good")
    assert registry.verdict.predictions["P1"].post_hoc


def test_an_earlier_run_does_not_displace_one_that_counts(registry):
    imported(registry, "good")
    counted = registry.history.counted("cold", 0)
    imported(registry, "early")
    assert registry.history.counted("cold", 0) == counted


def test_a_stray_run_a_bad_filter_or_an_unknown_experiment_imports_nothing(registry):
    for options, message in [
        (
            ["old", "--filter", "tags.batch = 'stray'"],
            "(stray): it could be of the arms cold, short and long",
        ),
        (["old", "--seed-key", "rng"], "nothing says which this is"),
        (["old", "--filter", "nonsense"], "--filter:"),
        (["old", "--filter", "tags.batch = 'none'"], "no run that matches"),
        (["odl"], "Did you mean 'old'"),
    ]:
        result = registry.cli("import", "warmup", "--mlflow", *options)
        assert result.exit_code == 2 and message in result.output
    assert not registry.folder.exists()
    imported(registry, "stray", "--arm-key", "variant")
    assert registry.history.counted("long", 0).results["loss"] == 1


def test_infinity_is_a_diverged_run_and_not_the_largest_float(registry):
    imported(registry, "infinite")
    run = registry.history.counted("long", 0)
    assert (run.status, run.results["loss"]) == ("diverged", None)


def test_a_fold_never_stands_for_its_run(registry):
    assert "Passed over 2: nested" in imported(registry, "folds").output
    assert [record.results["loss"] for record in registry.history.records] == [2]


def test_the_trials_of_a_sweep_are_read_by_their_factor_when_asked_for(registry):
    assert "no arm has warmup_steps = '70'" in imported(registry, "sweep", "--nested").output
    imported(registry, "sweep", "--nested", "--skip-unplanned")
    assert [(r.label, r.skipped) for r in registry.history.records] == [("long seed 0", 1)]


@pytest.mark.parametrize(
    ("choice", "losses", "steps"), [("join", [2], [0, 500, 1000]), ("separate", [3, 2], [0, 500])]
)
def test_a_requeued_job_is_ambiguous_until_an_option_settles_it(registry, choice, losses, steps):
    result = imported(registry, "halves")
    assert result.exit_code == 2 and "resumed, or a longer second try" in result.output
    imported(registry, "halves", "--repeats", choice)
    history = registry.history
    assert [record.results["loss"] for record in history.records] == losses
    curve = history.evidence(history.counted("long", 0)).curves["loss"]
    assert [step for step, _ in curve] == steps


def test_a_first_half_that_already_counts_is_not_silently_kept(registry):
    imported(registry, "halves", "--repeats", "separate")
    assert "--supersede long/0" in imported(registry, "halves", "--repeats", "join").output


def test_a_run_whose_factor_contradicts_its_name_is_refused(registry):
    output = imported(registry, "mislabelled").output
    assert "its warmup_steps is 10, but the arm long has 50" in output
