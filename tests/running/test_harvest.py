import time

import pytest
from warmup_registry import STUDY, WarmupRegistry

from prespec.running import harvest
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

        def run(arm, seed, loss, *, batch="good", hours=1.0, status="FINISHED", **tags):
            start = int(time.time() * 1000 + hours * HOUR_MS)
            made = client.create_run(experiment, start, tags | {"batch": batch}, run_name=arm)
            run_id = made.info.run_id
            client.log_param(run_id, "seed", seed)
            client.log_metric(run_id, "Loss", 9, step=0)
            client.log_metric(run_id, "Loss", loss, step=1)
            client.log_metric(run_id, "tokens", 100)
            if status != "RUNNING":
                client.set_terminated(run_id, status, start + 2000)

        for arm, loss in [("cold", 3), ("short", 2.5), ("long", 2)]:
            for seed in range(3):
                run(arm, seed, loss)
        run("cold", 0, 0, hours=2)
        run("cold", 1, 0, hours=0.5, status="FAILED")
        run("cold", 2, 0, hours=0.5, status="RUNNING")
        run("cold", 2, 0, hours=0.5, **{"prespec.attempt": "x"})
        run("cold", 0, 3, batch="early", hours=-1)
        run("stray", 0, 1, batch="stray", variant="long")
        yield


@pytest.fixture
def registry(store, tmp_path):
    return WarmupRegistry(tmp_path, STUDY + "curves: [loss]\n")


def imported(registry, batch, *options):
    query = f"tags.batch = '{batch}'"
    return registry.cli("import", "warmup", "--mlflow", "old", "--filter", query, *options)


def test_every_page_is_imported_once_and_the_first_run_to_finish_counts(registry, monkeypatch):
    monkeypatch.setattr(harvest, "PAGE", 4)
    output = imported(registry, "good").output
    assert "1 still running" in output and "1 made by prespec" in output
    history = registry.history
    roles = [history.role(record) for record in history.records]
    assert roles == ["attempt", *["counted"] * 9, "replication"]
    assert registry.value("arms.loss") == [3, 2.5, 2]
    assert all(record.preregistered and record.kind == "reported" for record in history.records)
    assert history.evidence(history.counted("long", 0)).curves == {"loss": [(0, 9), (1, 2)]}
    assert "11 already there" in imported(registry, "good").output


def test_a_run_from_before_the_lock_is_not_preregistered(registry):
    assert "Not pre-registered" in imported(registry, "early").output
    imported(registry, "good")
    assert not registry.history.counted("cold", 0).preregistered
    assert registry.verdict.predictions["P1"].post_hoc


def test_an_earlier_run_does_not_displace_one_that_counts(registry):
    imported(registry, "good")
    counted = registry.history.counted("cold", 0)
    imported(registry, "early")
    assert registry.history.counted("cold", 0) == counted


def test_a_stray_run_a_bad_filter_or_an_unknown_experiment_imports_nothing(registry):
    for options, message in [
        (["old"], "(stray): unknown arm 'stray'"),
        (["old", "--seed-key", "rng"], "no parameter or tag 'rng'"),
        (["old", "--filter", "nonsense"], "--filter:"),
        (["old", "--filter", "tags.batch = 'none'"], "no ended run that matches"),
        (["odl"], "Did you mean 'old'"),
    ]:
        result = registry.cli("import", "warmup", "--mlflow", *options)
        assert result.exit_code == 2 and message in result.output
    assert not registry.folder.exists()
    imported(registry, "stray", "--arm-key", "variant")
    assert registry.history.counted("long", 0).results["loss"] == 1
