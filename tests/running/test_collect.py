"""Scripts that log nothing to MLflow, run through real workers."""

import json
import re
import shutil
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from ruamel.yaml import YAML
from toy_runs import execute, history, started, toy_workspace, wait_for

from prespec.context import JOURNAL
from prespec.errors import BadInput
from prespec.plan.command import Script
from prespec.plan.workspace import Workspace
from prespec.running.journal import Journal
from prespec.running.scripts.output import Output

SCRIPTS = Path(__file__).parents[1] / "scripts"
HEAD = "import json, os, sys, time\nfrom pathlib import Path\nlr = float(sys.argv[2])\n"
STUDY = {"entry": None, "config": {"lr": 0.25}, "factor": ["lr"], "files": []}
ARMS = {"slow": {}, "fast": {"lr": 0.5}}


def workspace(root, code, *more, **study):
    command = ["python", "train.py", "--lr", "{lr}", *more]
    toy_workspace(root, **STUDY | {"command": command, "arms": {"slow": {}}} | study)
    (root / "train.py").write_text(HEAD + code)
    return root


def runs(root):
    """Each arm's last record, with its curves."""
    execute(root)
    past = history(root)
    return {record.arm: (record, past.evidence(record).curves) for record in past.records}


def kept(root, arm, name):
    (file,) = root.glob(f"**/toy/default/{arm}/seed-0*/**/{name}")
    return file.read_text()


def test_every_printed_match_is_a_point_and_the_last_is_the_result(tmp_path):
    code = r"""
for step, loss in [(100, 3), (200, 1.5), (300, 2.25)]:
    print(f"step {step}: \x1b[1mval loss {loss}\x1b[0m, val loss improved", file=sys.stderr)
print("| ppl 9.5\r| ppl 8.5.", end="")
"""
    collect = {
        "loss": {"output": r"val loss (\S+)"},
        "best": {"output": r"step (?P<step>\d+): val loss (\S+)", "take": "min"},
        "ppl": {"output": r"ppl (\S+)"},
    }
    record, curves = runs(workspace(tmp_path, code, collect=collect))["slow"]
    assert (record.status, record.results) == ("complete", {"loss": 2.25, "best": 1.5, "ppl": 8.5})
    assert curves["loss"] == [(0, 3), (1, 1.5), (2, 2.25)]
    assert curves["best"] == [(100, 3), (200, 1.5), (300, 2.25)]


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.lists(st.floats(-1e300, 1e300), min_size=1), st.integers(1, 40))
def test_a_printed_number_survives_however_the_pipe_cuts_it(values, size):
    output = Output(Script(command=["x"], collect={"loss": {"output": r"потери=(\S+)"}}))
    printed = "".join(f"потери={value!r}, more\n" for value in values).encode()
    for start in range(0, len(printed), size):
        output.add(printed[start : start + size])
    assert [value for _, value in output.points["loss"]] == values


@pytest.mark.parametrize(
    ("last", "status", "results"),
    [
        ("print('loss nan')", "diverged", {"loss": None}),
        ("print('loss 26%')", "incomplete", {}),
        ("exit(3)", "failed", {"loss": 2}),
    ],
)
def test_a_bad_last_value_never_leaves_an_earlier_one_to_count(tmp_path, last, status, results):
    collect = {"loss": {"output": r"loss (\S+)"}}
    record, _ = runs(workspace(tmp_path, f"print('loss 2')\n{last}", collect=collect))["slow"]
    assert (record.status, record.results) == (status, results)


def test_results_curves_and_items_are_read_from_the_files_that_it_leaves(tmp_path):
    code = r"""
os.chdir(sys.argv[3])
Path("results.json").write_text(json.dumps({"train": {"acc": 1}, "test": {"acc": 0.75}}))
Path("log.txt").write_text('{"step": 5, "loss": 3}\n{"step": 9, "loss": 2}\n{"step": 9, "x": 0}')
Path("metrics.csv").write_text("epoch,step,val/ppl\n0,4,9\n0,5,\n1,8,7\n")
Path("notes.log").write_text("took 5 s\ntook 6 s")
Path("model").mkdir()
Path("model/results_2026-01-01T10-00-00.json").write_text(json.dumps({
    "results": {"quiz": {"alias": "quiz", "acc,none": 0.25, "acc,loose": 1, "bleu,none": 9}},
    "versions": {}, "n-shot": {}}))
Path("model/samples_quiz_2026-01-01T10-00-00.jsonl").write_text("".join(
    json.dumps({"doc_hash": doc, "filter": f, "metrics": ["acc"], "acc": doc in right}) + "\n"
    for f, right in (("none", "c"), ("loose", "abc")) for doc in "aabc"))
"""
    collect = {
        "acc": {"file": "{dir}/results.json", "key": "test.acc"},
        "loss": {"file": "{dir}/log.txt"},
        "val_ppl": {"file": "{dir}/metrics.csv"},
        "seconds": {"file": "{dir}/notes.log", "output": r"took (\d+)"},
        "quiz": {"file": "{dir}/*/results_*.json", "key": "quiz.acc"},
        "bleu": {"file": "{dir}/*/results_*.json"},
    }
    root = workspace(tmp_path / "odd [name]", code, "{dir}", collect=collect)
    record, curves = runs(root)["slow"]
    assert record.results == {
        "acc": 0.75,
        "loss": 2,
        "val_ppl": 7,
        "seconds": 6,
        "quiz": 0.25,
        "bleu": 9,
    }
    assert (curves["loss"], curves["val_ppl"]) == ([(5, 3), (9, 2)], [(4, 9), (8, 7)])
    assert {name: file.count for name, file in record.items.items()} == {"quiz": 4}


APPENDS = r"""
Path("out").mkdir(exist_ok=True)
assert not Path("busy").exists(), "two at once"
Path("busy").touch(); time.sleep(0.3); Path("busy").unlink()
Path("out/weights").write_text(str(lr))
with open("out/log.jsonl", "a") as log:
    log.write(json.dumps({"loss": lr} if lr < 0.5 else {"other": lr}) + "\n")
"""


def test_runs_in_a_fixed_folder_take_turns_and_never_read_an_earlier_file(tmp_path):
    workspace(tmp_path, APPENDS, arms=ARMS, collect={"loss": {"file": "out/log.jsonl"}})
    (tmp_path / "out").mkdir()
    (tmp_path / "out/log.jsonl").write_text('{"loss": 9}\n')
    found = runs(tmp_path)
    assert found["slow"][0].results == {"loss": 0.25} and "loss" not in found["slow"][1]
    assert (
        found["fast"][0].status == "incomplete" and "unknown key 'loss'" in found["fast"][0].reason
    )
    assert (tmp_path / "out/log.jsonl").read_text() == '{"loss": 9}\n'
    assert [kept(tmp_path, arm, "out/weights") for arm in ARMS] == ["0.25", "0.5"]


def test_a_script_cannot_resume_from_another_runs_declared_outputs(tmp_path):
    code = "print('loss', lr + len(os.listdir('ckpt')))\nPath('ckpt/last').write_text(str(lr))"
    collect = {"loss": {"output": r"loss (\S+)"}}
    workspace(tmp_path, code, arms=ARMS, collect=collect, outputs=["ckpt"])
    (tmp_path / "ckpt").mkdir()
    (tmp_path / "ckpt/last").write_text("mine")
    assert {arm: run.results["loss"] for arm, (run, _) in runs(tmp_path).items()} == {
        "slow": 0.25,
        "fast": 0.5,
    }
    assert (kept(tmp_path, "fast", "ckpt/last"), (tmp_path / "ckpt/last").read_text()) == (
        "0.5",
        "mine",
    )


def test_a_curve_is_read_while_it_runs_and_a_kill_loses_nobodys_file(tmp_path):
    code = """
Path("log.csv").write_text("step,loss\\n1,3\\n2,2\\n")
while Path("pause").exists(): time.sleep(0.05)
"""
    workspace(tmp_path, code, collect={"loss": {"file": "log.csv"}})
    (tmp_path / "log.csv").write_text("mine")
    (tmp_path / "pause").touch()
    journal = tmp_path / ".prespec/attempts/toy/default/slow/seed-0" / JOURNAL
    launch = "import toy_runs; toy_runs.execute(toy_runs.Path.cwd())"
    with started(tmp_path, sys.executable, "-c", launch, PYTHONPATH=str(SCRIPTS.parent)):
        wait_for(lambda: len(Journal.whole(journal).curves.get("loss", ())) == 2)
    (tmp_path / "pause").unlink()
    assert runs(tmp_path)["slow"][0].results == {"loss": 2}
    assert (tmp_path / "log.csv").read_text() == "mine"


def test_a_resumed_script_keeps_what_it_printed_before(tmp_path):
    code = """
saved = Path(sys.argv[3], "state")
print("loss 4\\nloss 3" if saved.exists() else "loss 5\\nloss 1")
if not saved.exists(): saved.touch(); exit(1)
"""
    collect = {"loss": {"output": r"loss (\S+)", "take": "min"}}
    workspace(tmp_path, code, "{checkpoints}", collect=collect)
    assert runs(tmp_path)["slow"][0].status == "failed"
    record, curves = runs(tmp_path)["slow"]
    assert record.resumes and record.results == {"loss": 1}
    assert curves["loss"] == [(0, 5), (1, 1), (2, 4), (3, 3)]


def test_a_lacking_result_is_found_and_the_suggested_lines_read_it(tmp_path):
    code = """
print("step 9: train loss 1.0, Valid. loss:  2.5, done")
Path(sys.argv[3], "eval").mkdir()
Path(sys.argv[3], "eval/results.json").write_text('{"test": {"accuracy": 0.9}}')
Path("logs/version_0").mkdir(parents=True, exist_ok=True)
Path("logs/version_0/metrics.csv").write_text("step,val/f1\\n1,0.5")
"""
    results = ["val_loss", "acc", "f1", "bleu"]
    workspace(tmp_path, code, "{dir}", results=results)
    reason = runs(tmp_path)["slow"][0].reason
    assert "bleu: no number has that name" in reason
    lines = [YAML(typ="safe").load(line) for line in re.findall("`(collect: .*?)`", reason)]
    collect = {name: entry for line in lines for name, entry in line["collect"].items()}
    again = workspace(tmp_path / "again", code, "{dir}", results=results[:3], collect=collect)
    assert runs(again)["slow"][0].results == {"val_loss": 2.5, "acc": 0.9, "f1": 0.5}


@pytest.mark.parametrize(
    ("study", "cause"),
    [
        ({"collect": {"loss": {"output": "loss"}}}, "needs one group around the value"),
        ({"collect": {"loss": {"output": "loss ("}}}, "not a regular expression"),
        ({"collect": {"loss": {"key": "a"}}}, "so give a `file`"),
        ({"collect": {"loss": {"file": "{out}/a.json"}}}, "unknown value 'out'"),
        ({"outputs": ["../elsewhere"]}, "inside the workspace"),
        ({"outputs": ["data"]}, "must stay"),
    ],
)
def test_a_wrong_entry_is_refused_before_anything_runs(tmp_path, study, cause):
    with pytest.raises(BadInput, match=cause):
        Workspace(workspace(tmp_path, "", **study)).study("toy")


def real(root, script, **study):
    toy_workspace(root, **STUDY | {"command": ["python", script], "arms": ARMS} | study)
    shutil.copy(SCRIPTS / script, root)
    found = runs(root)
    assert all(run.status == "complete" for run, _ in found.values()), found
    return found


def test_hydra_gets_every_kind_of_value_as_it_was_written(tmp_path):
    config = {
        "optim": {"lr": 0.5},
        "sizes": [8, 4],
        "note": "a, 'b'=c\\",
        "bias": False,
        "cap": None,
    }
    collect = {
        "loss": {"output": r"epoch (?P<step>\d+), loss (\S+)"},
        "given": {"file": "outputs/*/*/given.json"},
    }
    study = {"config": config, "factor": [], "arms": {"only": {}}, "seeds": [7], "collect": collect}
    record, curves = real(tmp_path, "fit_hydra.py", arguments={"style": "key=value"}, **study)[
        "only"
    ]
    assert json.loads(record.results["given"][1:]) == [[8, 4], config["note"], False, None, 7]
    assert curves["loss"] == [(1, 2), (2, 1), (3, 0.5)]


@pytest.mark.slow
def test_tensorboard_and_wandb_are_read_from_the_folders_that_they_choose(tmp_path, monkeypatch):
    for name in ("CONFIG", "CACHE", "DATA"):
        monkeypatch.setenv(f"WANDB_{name}_DIR", str(tmp_path / ".home"))
    monkeypatch.setenv("WANDB_ERROR_REPORTING", "false")
    collect = {
        "loss": {"file": "runs", "key": "train/loss"},
        "val_loss": {"file": "wandb"},
        "best": {"file": "wandb"},
    }
    found = real(tmp_path, "fit_boards.py", collect=collect)
    for (record, curves), lr in zip((found["slow"], found["fast"]), (0.25, 0.5), strict=True):
        assert record.results == {"loss": lr * 150, "val_loss": lr / 150, "best": 7}
        assert curves["loss"] == [(step, lr * step) for step in range(1, 151)]
        assert len(curves["val_loss"]) == 150 and record.parameters["lr"] == str(lr)


@pytest.mark.slow
def test_lightning_is_read_from_its_csv_file_and_its_events(tmp_path):
    collect = {
        "loss": {"file": "lightning_logs/*/metrics.csv", "key": "val/loss"},
        "val_loss": {"file": "board"},
    }
    found = real(tmp_path, "fit_lightning.py", collect=collect)
    record, curves = found["slow"]
    assert curves["loss"] == [(1, 4**-2), (3, 4**-4), (5, 4**-6)]
    assert record.results == pytest.approx({"loss": 4**-6, "val_loss": 4**-6})
    assert found["fast"][0].results == {"loss": 0, "val_loss": 0}
