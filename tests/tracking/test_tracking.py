"""MLflow is a view: an outage never holds a run up, and a lost store is rebuilt."""

import os
import signal
import socket
import urllib.request
from contextlib import contextmanager, suppress

import pytest
from mlflow import MlflowClient
from mlflow.utils.file_utils import path_to_local_sqlite_uri
from toy_runs import (
    STEPS,
    call,
    execute,
    finish,
    history,
    mlflow_runs,
    query,
    started,
    toy_workspace,
    wait_for,
)

from prespec.plan.workspace import Workspace
from prespec.tracking import sender, unsent
from prespec.tracking.database import open_store, sqlite_uri
from prespec.tracking.sender import Tracker
from prespec.tracking.sync import sync


@contextmanager
def server(folder, port):
    def is_up():
        with suppress(OSError):
            return urllib.request.urlopen(f"http://127.0.0.1:{port}/health", timeout=5).status

    command = f"exec mlflow server --host 127.0.0.1 --port {port} --workers 1 > server.log 2>&1"
    with started(
        folder, "sh", "-c", command, MLFLOW_SERVER_ENABLE_JOB_EXECUTION="false"
    ) as process:
        wait_for(is_up)
        yield process


def test_a_server_that_dies_holds_nothing_up_and_gets_every_point_once(tmp_path, empty_store):
    root, remote = toy_workspace(tmp_path / "workspace"), tmp_path / "mlflow.db"
    remote.write_bytes(empty_store)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    uri = {"MLFLOW_TRACKING_URI": f"http://me:uri-password@127.0.0.1:{port}"}
    (root / "pause-10").touch()
    with (
        server(tmp_path, port) as first,
        started(root, "prespec", "run", "toy/slow", **uri) as process,
    ):
        wait_for(lambda: [run[3] for run in mlflow_runs(remote)] == [10])
        os.killpg(first.pid, signal.SIGKILL)
        (root / "pause-10").unlink()
        wait_for(lambda: history(root).counted("slow", 0), seconds=20)
        output = finish(process)
    assert "MLflow is behind" in output and "uri-password" not in output
    with server(tmp_path, port):
        call(root, "mlflow", "run", ".", "-P", "arm=fast", **uri)
        call(root, "prespec", "sync", **uri)
    assert mlflow_runs(remote) == [
        ("toy", "slow seed 0", "FINISHED", STEPS),
        ("toy", "fast seed 0", "FINISHED", STEPS),
    ]


def test_a_run_shows_params_results_and_artefacts_even_with_odd_names(tmp_path, empty_store):
    odd = "ctx.log(0, **{'acc@1': 0.5, '../up': float('inf')}); ctx.result(audit='clean')"
    root = toy_workspace(tmp_path, arms={"slow": {"last": odd}})
    (root / "mlflow.db").write_bytes(empty_store)
    with Tracker(Workspace(root), pytest.fail) as tracker:
        ((_, record),) = execute(root, tracker=tracker).sealed
    client = MlflowClient(f"sqlite:///{root}/mlflow.db")
    (run,) = client.search_runs([client.get_experiment_by_name("toy").experiment_id])
    assert tracker.is_current and run.data.params["lr"] == "0.01"
    assert run.data.metrics["result.loss"] == record.results["loss"]
    assert run.data.metrics["acc_1"] == 0.5 and run.data.tags["result.audit"] == "clean"
    assert [a.path for a in client.list_artifacts(run.info.run_id)] == ["files", "logs", "registry"]


@pytest.mark.parametrize("damage", ["garbage", "half-made"])
def test_sync_sets_a_broken_store_aside_and_fills_a_new_one(tmp_path, empty_store, damage):
    root = toy_workspace(tmp_path)
    execute(root)
    (root / "mlflow.db").write_bytes(b"not a database" * 99 if damage == "garbage" else empty_store)
    if damage == "half-made":
        query(root / "mlflow.db", "DROP TABLE experiments")
    said = []
    for _ in range(2):
        sync(Workspace(root), said.append)
    assert "was broken" in said[0] and "2 sent" in said[1] and "0 sent" in said[2]
    assert [run[2:] for run in mlflow_runs(root / "mlflow.db")] == [("FINISHED", STEPS)] * 2
    assert len(list(root.glob("mlflow.db.broken-*"))) == 1


def test_a_moved_workspace_keeps_its_artefacts_and_never_recreates_the_old_path(
    tmp_path, empty_store
):
    old = toy_workspace(tmp_path / "old")
    (old / "mlflow.db").write_bytes(empty_store)
    execute(old, "slow")
    sync(Workspace(old), print)
    new = old.rename(tmp_path / "new")
    execute(new, "fast")
    sync(Workspace(new), print)
    client = open_store(new, print)
    runs = client.search_runs(["1"])
    assert [len(client.list_artifacts(run.info.run_id, "files")) for run in runs] == [1, 1]
    assert not old.exists()


def test_a_server_that_never_answers_is_given_up_with_a_message(tmp_path, empty_store, monkeypatch):
    root, said = toy_workspace(tmp_path), []
    monkeypatch.setattr(sender, "STALL_SECONDS", 2)
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_TIMEOUT", "3600")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{silent.getsockname()[1]}")
        with Tracker(Workspace(root), said.append) as tracker:
            execute(root, "slow", tracker=tracker)
    assert not tracker.is_current and "gave no answer for 2 s" in said[0]

    monkeypatch.undo()
    (root / "mlflow.db").write_bytes(empty_store)
    with Tracker(Workspace(root), said.append) as tracker:
        pass
    assert tracker.is_current and not list(root.glob(".prespec/unsent/*/*/*"))
    assert mlflow_runs(root / "mlflow.db") == [("toy", "slow seed 0", "FINISHED", STEPS)]


@pytest.mark.slow
def test_mlflow_run_works_in_a_folder_with_an_odd_name(tmp_path):
    root = toy_workspace(tmp_path / "my études")
    assert "Warning" not in call(root, "mlflow", "run", ".", "-P", "arm=fast")
    assert mlflow_runs(root / "mlflow.db") == [("toy", "fast seed 0", "FINISHED", STEPS)]


@pytest.mark.parametrize("name", ["my études", "100%25 #1?"])
def test_the_store_that_mlflow_names_in_an_odd_folder_is_ours(
    tmp_path, empty_store, monkeypatch, name
):
    root = toy_workspace(tmp_path / name)
    (root / "mlflow.db").write_bytes(empty_store)
    execute(root, "slow")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", path_to_local_sqlite_uri(root / "mlflow.db"))
    sync(Workspace(root), print)
    assert mlflow_runs(root / "mlflow.db") == [("toy", "slow seed 0", "FINISHED", STEPS)]
    assert len(list(root.glob("mlruns/toy/*/artifacts/files/weights.txt"))) == 1
    assert list(tmp_path.iterdir()) == [root]


def test_an_old_file_store_is_left_alone_and_the_way_round_it_is_given(tmp_path, empty_store):
    root, said = toy_workspace(tmp_path), []
    (root / "mlflow.db").write_bytes(empty_store)
    old = root / "mlruns/0/meta.yaml"
    old.parent.mkdir(parents=True)
    old.write_text("name: Default")
    execute(root, "slow")
    sync(Workspace(root), said.append)
    assert f'export MLFLOW_TRACKING_URI="{sqlite_uri(root / "mlflow.db")}"' in said[-1]
    assert len(mlflow_runs(root / "mlflow.db")) == 1 and old.read_text() == "name: Default"


def test_with_nothing_sealed_to_send_mlflow_is_not_started(tmp_path):
    root = toy_workspace(tmp_path)
    marker = unsent.marker(root, "toy", "default", "of-a-run-in-progress")
    marker.parent.mkdir(parents=True)
    marker.touch()
    with Tracker(Workspace(root), pytest.fail):
        pass
    assert marker.exists() and not (root / "mlflow.db").exists()
