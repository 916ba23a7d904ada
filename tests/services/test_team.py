import pytest
from toy_runs import STEPS, call, commit, git, history, toy_workspace

pytestmark = pytest.mark.services


def test_a_second_clone_pulls_and_trains_nothing(
    tmp_path, tracking_server, s3_endpoint, monkeypatch
):
    import s3fs
    from mlflow import MlflowClient

    monkeypatch.setenv("MLFLOW_TRACKING_URI", tracking_server)
    s3fs.S3FileSystem(endpoint_url=s3_endpoint).mkdir("team")
    config = {"lr": 0.01, "pool": "sotu-smoke", "stream": "blocks", "first": None, "last": None}
    first = toy_workspace(tmp_path / "first", config=config, streams={"blocks": {"block": 16}})
    call(first, "dvc", "remote", "add", "--default", "team", "s3://team/prespec")
    call(first, "dvc", "remote", "modify", "team", "endpointurl", s3_endpoint)
    call(first, "mlflow", "run", ".", "-P", "arm=slow")
    call(first, "dvc", "repro")
    call(first, "dvc", "push")
    commit(first)

    git(tmp_path, "clone", "-q", "first", "second")
    second = tmp_path / "second"
    call(second, "dvc", "pull")
    assert "2 already done" in call(second, "dvc", "repro")
    call(second, "prespec", "verify")
    assert (git(second, "status", "--porcelain"), len(history(second).records)) == ("", 2)

    client = MlflowClient(tracking_server)
    runs = client.search_runs([client.get_experiment_by_name("toy").experiment_id])
    assert [run.info.status for run in runs] == ["FINISHED"] * 2
    for run in runs:
        assert len(client.get_metric_history(run.info.run_id, "loss")) == STEPS
        assert [f.path for f in client.list_artifacts(run.info.run_id, "files")] == [
            "files/weights.txt"
        ]
