"""Points stored our way, against the same points given to MLflow's own API."""

import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mlflow import MlflowClient
from mlflow.entities import Metric
from mlflow.exceptions import MlflowException
from toy_runs import query

from prespec.tracking.points import store_points

POINTS = st.lists(
    st.tuples(st.integers(-3, 2**40), st.floats(), st.integers(0, 2**41)),
    min_size=1,
    max_size=6,
    unique_by=lambda point: point[0],
)
CURVE = [(step, 1 / (1 + step), 1000 + step) for step in range(5)]


def new_store(folder, empty_store):
    (folder / "mlflow.db").write_bytes(empty_store)
    return MlflowClient(f"sqlite:///{folder}/mlflow.db")


@pytest.fixture(scope="module")
def client(tmp_path_factory, empty_store):
    return new_store(tmp_path_factory.mktemp("store"), empty_store)


def shown(client, run_id):
    latest = client.get_run(run_id).data.metrics
    histories = {key: client.get_metric_history(run_id, key) for key in latest}
    return {
        key: (repr(latest[key]), sorted((m.step, repr(m.value), m.timestamp) for m in history))
        for key, history in histories.items()
    }


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.dictionaries(st.sampled_from(["loss", "val/f1", "a b"]), POINTS, min_size=1))
def test_mlflow_shows_the_same_curves_and_latest_values_either_way(client, curves):
    ours, theirs = (client.create_run("0").info.run_id for _ in range(2))
    store_points(client, ours, curves)
    for key, points in curves.items():
        client.log_batch(theirs, [Metric(key, value, time, step) for step, value, time in points])
    assert shown(client, ours) == shown(client, theirs)


def test_a_deleted_run_gains_nothing(client):
    run_id = client.create_run("0").info.run_id
    client.delete_run(run_id)
    with pytest.raises(MlflowException, match="active"):
        store_points(client, run_id, {"loss": CURVE})
    assert client.get_metric_history(run_id, "loss") == []


@pytest.mark.parametrize(("changed", "through_the_api"), [(False, 2), (True, 6)])
def test_a_table_of_another_shape_is_left_to_mlflow(
    tmp_path, empty_store, monkeypatch, changed, through_the_api
):
    client, counts = new_store(tmp_path, empty_store), []
    run_id, log_batch = client.create_run("0").info.run_id, client.log_batch
    if changed:
        query(tmp_path / "mlflow.db", "ALTER TABLE metrics ADD COLUMN context TEXT")

    def counting(run_id, metrics, **options):
        counts.append(len(metrics))
        log_batch(run_id, metrics, **options)

    monkeypatch.setattr(client, "log_batch", counting)
    store_points(client, run_id, {"loss": [(-1, math.nan, 0), *CURVE]})
    assert counts == [through_the_api]
    assert len(client.get_metric_history(run_id, "loss")) == 6
