"""What MLflow shows of a run: every name apart, within bounds, and for few calls."""

import json
import math
import queue
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mlflow import MlflowClient
from mlflow.utils.validation import _validate_metric_name
from toy_runs import execute, toy_workspace

from prespec.plan.keys import RunKey
from prespec.plan.workspace import Workspace
from prespec.registry import store
from prespec.registry.formats import Record, now
from prespec.tracking import artifacts, unsent
from prespec.tracking.curves import LivePoints
from prespec.tracking.database import open_store
from prespec.tracking.mirror import Experiment, MirroredRun
from prespec.tracking.mirroring import Mirroring
from prespec.tracking.names import distinct_keys
from prespec.tracking.sync import sync


@pytest.fixture
def synced(tmp_path, empty_store):
    """Runs the toy study with these changes, and returns a client and its runs by name."""

    def run(**changes):
        root = toy_workspace(tmp_path, **changes)
        (root / "mlflow.db").write_bytes(empty_store)
        execute(root)
        sync(Workspace(root), print)
        client = open_store(root, print)
        return client, {run.info.run_name: run for run in client.search_runs(["1"])}

    return run


@pytest.fixture
def experiment(tmp_path, empty_store):
    (tmp_path / "mlflow.db").write_bytes(empty_store)
    return Experiment(open_store(tmp_path, print), Workspace(tmp_path), "toy", "default", "")


def curve(client, run_id, key):
    history = client.get_metric_history(run_id, key)
    return [(m.step, m.value) for m in sorted(history, key=lambda m: (m.step, m.timestamp))]


@settings(derandomize=True, max_examples=100)
@given(st.lists(st.sets(st.text("a_2/.@ я", max_size=3) | st.just("a" * 300)), max_size=3))
def test_no_two_names_share_a_key_and_mlflow_accepts_each(batches):
    keys = {}
    for names in batches:
        keys |= distinct_keys(names, keys)
    assert len(set(keys.values())) == len(keys) == len(set().union(*batches))
    for key in keys.values():
        _validate_metric_name(key)


def test_names_that_differ_stay_apart_and_the_config_keeps_its_own(synced):
    names = ["val/acc", "val_acc", "val@acc", "val#acc", "точность", "потери", "result.loss"]
    last = f"ctx.log(0, **{ {name: index for index, name in enumerate(names)} })"
    config = {"lr": 0.01, "first": None, "last": last, "scale": 2.5, "arm": "left", "seed": 7}
    _, runs = synced(config=config, arms={"slow": {}})
    data = runs["slow seed 0"].data
    shown = {data.tags.get(f"prespec.name.{key}", key): v for key, v in data.metrics.items()}
    assert [shown[name] for name in names] == list(range(len(names)))
    assert data.metrics["val_acc"] == 1 and shown["result.result.loss"] == shown["loss"]
    own = ("scale", "arm", "seed")
    assert [data.params[name] for name in own] == ["2.5", "left", "7"]
    assert [data.tags[f"prespec.{name}"] for name in own] == ["default", "slow", "0"]


def test_a_run_that_is_opened_again_gets_each_point_once_under_the_same_key(experiment):
    draft = Record(lock="", key=RunKey("arm", "a", 0), started=now(), attempt="1")
    first = [("a@1", 0, 1.0, 0), ("a@1", 0.5, 2.0, 0), ("a@1", 1, None, 0)]
    MirroredRun(experiment, draft, None).send(first)
    run = MirroredRun(experiment, draft, experiment.find(draft))
    run.send([("a_1", 0, 9.0, 0), *first, ("a@1", 1.25, 3.0, 0)])
    points = curve(experiment.client, run.id, "a_1")
    assert math.isnan(points.pop(2)[1]) and points == [(0, 1), (0, 2), (1, 3)]
    assert curve(experiment.client, run.id, "a_1_2") == [(0, 9)]


def test_a_live_curve_is_whole_at_first_and_then_thinned(tmp_path):
    events = ({"event": "log", "time": 0, "step": i, "values": {"x": i}} for i in range(64_000))
    (tmp_path / "journal").write_text("".join(f"{json.dumps(event)}\n" for event in events))
    steps = [step for _, step, _, _ in LivePoints(tmp_path / "journal").read()]
    assert steps[:1000] == list(range(1000)) and len(steps) == 4000 and steps[-1] > 63_900


def test_files_past_the_limits_stay_with_dvc_and_the_run_says_where(synced, tmp_path, monkeypatch):
    monkeypatch.setattr(artifacts, "MOST_BYTES", 5000)
    last = (
        "(ctx.dir / 'big').write_bytes(bytes(5001)); (ctx.dir / 'many').mkdir()\n"
        "for i in range(150): (ctx.dir / 'many' / str(i)).write_text('x')"
    )
    _, runs = synced(arms={"slow": {"last": last}})
    copied = {path.name for path in tmp_path.glob("mlruns/toy/*/artifacts/files/**/*")} - {"many"}
    assert len(copied) == 100 and "weights.txt" in copied and "big" not in copied
    tags = runs["slow seed 0"].data.tags
    assert (tmp_path / tags["prespec.files"] / "big").exists()
    assert tags["prespec.files"] in tags["mlflow.note.content"]


def test_a_search_has_clear_names_and_is_not_among_the_counted_runs(synced):
    tune = {"over": {"lr": [0.01, 0.02]}, "by": "min(loss)", "seeds": [100]}
    _, runs = synced(tune=tune, arms={"slow": {}}, factor=[])
    assert runs.pop("slow seed 0").data.tags["prespec.role"] == "counted"
    assert sorted(run.data.params["lr"] for run in runs.values()) == ["0.01", "0.02"]
    for name, run in runs.items():
        assert name.startswith("slow search ") and name.endswith(" seed 100")
        assert run.data.tags["prespec.role"] == "search"


def test_a_short_run_costs_three_calls_and_reads_no_other_record(
    tmp_path, empty_store, monkeypatch
):
    root, messages, calls = toy_workspace(tmp_path), queue.SimpleQueue(), Counter()
    (root / "mlflow.db").write_bytes(empty_store)
    for _, record in execute(root).sealed:
        marker = unsent.marker(root, "toy", "default", record.attempt)
        marker.parent.mkdir(parents=True, exist_ok=True)
        marker.touch()
        messages.put(["follow", "toy", "default", "", record.model_dump_json(), "no journal"])
        messages.put(["sealed", record.attempt, record.path])
    messages.put(["close"])

    def counting(client, name):
        calls[name] += callable(getattr(MlflowClient, name, None)) and not name.startswith("_")
        return object.__getattribute__(client, name)

    monkeypatch.setattr(MlflowClient, "__getattribute__", counting)
    monkeypatch.setattr(store, "listing", lambda *_: pytest.fail("it listed the registry"))
    monkeypatch.setattr("gc.freeze", lambda: None)
    assert Mirroring(root, print, "").work(messages)
    per_run = {"create_run": 2, "log_batch": 2, "set_terminated": 2}
    assert +calls == per_run | {"get_experiment_by_name": 1, "create_experiment": 1}
