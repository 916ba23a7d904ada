"""Kills, signals, full disks and rival launches, with real processes."""

import json
import os
import random
import resource
import signal
import time
from contextlib import ExitStack

import pytest
from toy_runs import (
    RULE,
    STEPS,
    call,
    execute,
    finish,
    history,
    mlflow_runs,
    roles,
    started,
    still_running,
    toy_workspace,
    wait_for,
)

from prespec.errors import PrespecError
from prespec.plan.workspace import Workspace
from prespec.registry.amending import amend

STOP_AT_10 = "import os, signal; ctx.log = lambda step, **_: step == 9 and os.kill(os.getpid(), 15)"


@pytest.fixture
def root(tmp_path, empty_store):
    (toy_workspace(tmp_path) / "mlflow.db").write_bytes(empty_store)
    return tmp_path


def points_sent(root):
    return [points for *_, points in mlflow_runs(root / "mlflow.db")]


@pytest.mark.parametrize(
    ("send", "number"),
    [(os.killpg, signal.SIGINT), (os.killpg, signal.SIGTERM), (os.kill, signal.SIGTERM)],
    ids=["ctrl-c", "sigterm-to-group", "sigterm-to-mlflow-alone"],
)
def test_a_signal_leaves_a_checkpoint_a_record_and_nothing_running(root, send, number):
    (root / "pause-10").touch()
    with started(root, "mlflow", "run", ".", "-P", "arm=slow") as process:
        wait_for(lambda: points_sent(root) == [10])  # metrics arrive while it trains
        send(process.pid, number)
        assert "goes on from the last checkpoint" in finish(process, None)
    wait_for(lambda: not still_running(root), seconds=20)
    ((experiment, name, status, _),) = mlflow_runs(root / "mlflow.db")
    assert (experiment, name) == ("toy", "slow seed 0 (stopped)") and status != "RUNNING"
    (root / "pause-10").unlink()
    ((_, resumed),) = execute(root, "slow").sealed
    assert roles(root) == [("slow", "stopped"), ("slow", "counted")]
    assert resumed.resumes == history(root).records[0].id
    assert (root / f".prespec/logs/{resumed.attempt}.log").read_text() == "from step 10\n"


def test_after_kill_9_the_worker_dies_too_and_the_same_command_resumes(root):
    (root / "pause-10").touch()
    with started(root, "prespec", "run", "toy/slow") as process:
        wait_for(lambda: points_sent(root) == [10])
        process.kill()
        wait_for(lambda: not still_running(root), seconds=20)
    (root / "pause-10").unlink()
    assert "resumed from its checkpoint" in call(root, "prespec", "run", "toy/slow")
    assert roles(root) == [("slow", "stopped"), ("slow", "counted")]
    assert [run[2:] for run in mlflow_runs(root / "mlflow.db")] == [
        ("KILLED", 10),
        ("FINISHED", STEPS),  # steps 8 and 9 ran twice
    ]
    assert [match.outcome for match in execute(root, "slow", again=True).replications] == [
        "identical"
    ]


TINY_MODEL = {
    "entry": "prespec.studies.ladder:run",
    "config": {
        "pool": "sotu-smoke",
        "stream": "shuffled",
        "model": {"type": "gpt", "context": 16, "width": 16, "layers": 1, "heads": 2},
        "train": {"tokens": 8192, "batch": 4, "lr": 0.01, "checkpoint_seconds": 0},
        "validation_blocks": 4,
    },
    "streams": {"shuffled": {"block": 16, "order": "shuffled"}},
    "factor": [],
    "arms": {"tiny": {}},
    "results": ["ppl", "digest"],
    "files": ["model.safetensors"],
}


def test_the_shared_trainer_killed_at_random_moments_ends_bit_identical(tmp_path, empty_store):
    root = toy_workspace(tmp_path, **TINY_MODEL)
    (root / "mlflow.db").write_bytes(empty_store)
    journal = root / ".prespec/attempts/toy/default/tiny/seed-0/journal.jsonl"
    rng = random.Random(0)
    for step in sorted(rng.sample(range(5, 100), 2)):
        with started(root, "prespec", "run", "toy") as process:
            wait_for(lambda: journal.exists() and last_step(journal) >= step)  # noqa: B023
            time.sleep(rng.random() / 100)
            os.killpg(process.pid, signal.SIGKILL)
        wait_for(lambda: not still_running(root))
    ((_, resumed),) = execute(root).sealed
    (unbroken,) = execute(root, again=True).replications
    assert resumed.resumes and not unbroken.repeat.resumes
    assert unbroken.outcome == "identical"


def last_step(journal):
    events = [json.loads(line) for line in journal.read_text().split("\n") if line.endswith("}}")]
    return max((event["step"] for event in events if event["event"] == "log"), default=0)


@pytest.mark.parametrize("what", ["code", "config"])
def test_checkpoints_of_other_code_or_config_are_never_resumed(tmp_path, what):
    once = f"if not Path('once').exists(): Path('once').touch(); {STOP_AT_10}"
    root = toy_workspace(tmp_path, arms={"slow": {"first": once}})
    execute(root)
    if what == "code":
        (root / "toy_rule.py").write_text(RULE + "# edited\n")
    else:
        study = root / "registry/toy/study.yaml"
        study.write_text(study.read_text().replace("0.01", "0.03"))
        amend(Workspace(root), Workspace(root).study("toy").plan, "A higher rate")
    ((_, record),) = execute(root).sealed
    assert record.reason == f"did not resume {history(root).records[0].id}: {what} changed"
    assert (root / f".prespec/logs/{record.attempt}.log").read_text() == "from step 0\n"


def test_a_run_that_cannot_be_written_is_sealed_later_without_training_again(tmp_path):
    large = (
        "import resource as r; r.setrlimit(r.RLIMIT_FSIZE, [r.getrlimit(r.RLIMIT_FSIZE)[1]] * 2); "
        "Path('pause-large').write_bytes(bytes(9_000_000)); "  # outside its folder, so it is copied
        "(ctx.dir / 'large').symlink_to(Path('pause-large').resolve())"
    )
    root = toy_workspace(tmp_path, arms={"slow": {}, "large": {"last": large}})
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (8_000_000, limits[1]))
    try:
        with pytest.raises(PrespecError, match="cannot seal toy/large seed 0: .*File too large"):
            execute(root, jobs=1)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert roles(root) == [("slow", "counted")] and not list(root.glob("data/runs/**/large/*/*"))
    assert not execute(root).sealed
    assert roles(root) == [("slow", "counted"), ("large", "counted")]


def at_once(root, commands):
    with ExitStack() as stack:
        launches = [stack.enter_context(started(root, *command.split())) for command in commands]
        outputs = [finish(launch) for launch in launches]
    assert not any("Warning" in output for output in outputs), outputs
    return [(run[0], *run[2:]) for run in mlflow_runs(root / "mlflow.db")]


def test_launches_at_once_in_a_fresh_workspace_run_each_arm_once(tmp_path):
    root = toy_workspace(tmp_path, seeds=[0, 1, 2])
    assert at_once(root, ["prespec run toy"] * 4) == [("toy", "FINISHED", STEPS)] * 6
    assert [role for _, role in roles(root)] == ["counted"] * 6
    assert len(list(root.glob("registry/toy/default/locks/*"))) == 1


def test_of_several_mlflow_runs_of_one_arm_one_counts_and_none_strays(root):
    assert at_once(root, ["mlflow run . -P arm=slow"] * 3) == [("toy", "FINISHED", STEPS)] * 3
    assert [role for _, role in roles(root)] == ["counted", "replication", "replication"]


def test_a_warning_such_as_of_a_damaged_checkpoint_is_shown(tmp_path, capsys):
    warns = "import warnings; warnings.warn('going back')"
    execute(toy_workspace(tmp_path, arms={"slow": {"first": warns}}))
    assert "It warned: going back" in capsys.readouterr().out


def test_the_sigterm_that_follows_a_ctrl_c_may_come_late(tmp_path):
    script = (
        "import signal; from prespec.running.signals import Stop\n"
        "with Stop() as stop: stop.defer(); signal.raise_signal(signal.SIGINT)\n"
        "signal.raise_signal(signal.SIGTERM); print('still here')"
    )
    assert "still here" in call(tmp_path, "python", "-c", script)
