"""`prespec try`, as typed."""

import json
import subprocess

import pytest
from toy_runs import call, history, toy_workspace

from prespec.registry.trials import trials
from prespec.verdict.scoring import score

STATED = {"P1": {"p": 0.5, "claim": "fast.loss < 3"}}


@pytest.fixture
def root(tmp_path):
    return toy_workspace(tmp_path, predictions=STATED)


def tried(root, *options, status=0):
    return call(root, "prespec", "try", "toy/fast", *options, status=status)


def test_a_trial_shows_its_output_and_results_and_changes_no_lock(root, tmp_path_factory):
    printed = tried(root, "--set", "lr=0", "--set", "first=print('seed', ctx.seed)")
    assert all(
        each in printed for each in ("from step 0", "seed 9999", "loss", "103.0", "30 points")
    )
    assert not (history(root).locks or history(root).records)
    assert "not frozen; trials: 1" in call(root, "prespec", "status")
    untried = toy_workspace(tmp_path_factory.mktemp("untried"), predictions=STATED)
    for each in (root, untried):
        call(each, "prespec", "freeze", "toy")
    assert history(root).lock.digest == history(untried).lock.digest
    assert "1 trial" in (root / "cards/toy/default/RESULT.md").read_text()


def test_a_trial_says_what_is_missing(root):
    printed = tried(root, "--set", "last=(ctx.dir / 'weights.txt').unlink()", status=1)
    assert "it lacks weights.txt" in printed


@pytest.mark.parametrize("options", [["first=breakpoint()"], ["first=1 / 0", "--pdb"]])
def test_the_debugger_works(root, options):
    command = ["prespec", "try", "toy/fast", "--set", *options]
    typed = "p config['lr'] * 1000\nc\n"
    done = subprocess.run(command, cwd=root, input=typed, capture_output=True, text=True)
    assert "(Pdb) 20.0" in done.stdout


@pytest.mark.parametrize(
    ("setting", "cause"), [("rl=1", "config key"), ("lr", "KEY=VALUE"), ("lr=[", "quotes")]
)
def test_a_bad_setting_is_refused_and_is_no_trial(root, setting, cause):
    assert cause in tried(root, "--set", setting, status=2)
    assert trials(history(root)) == []


def test_with_no_seed_a_planned_config_is_refused_and_a_tried_one_has_been_seen(tmp_path):
    script = {
        "entry": None,
        "command": ["echo", "loss", "{lr}"],
        "collect": {"loss": {"output": r"loss (\S+)"}},
        "files": [],
    }
    root = toy_workspace(tmp_path, predictions=STATED, **script)
    assert "--set" in tried(root, status=2)
    assert "planned run of slow" in tried(root, "--set", "lr=0.01", status=2)
    assert "0.5" in tried(root, "--set", "lr=0.5")
    file = root / "registry/toy/study.yaml"
    file.write_text(json.dumps(json.loads(file.read_text()) | {"arms": {"fast": {"lr": 0.5}}}))
    assert "a trial" in call(root, "prespec", "freeze", "toy")
    assert score(history(root)).predictions["P1"].post_hoc
