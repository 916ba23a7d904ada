"""Each run gets GPUs of its own. CUDA_VISIBLE_DEVICES names them, so none needs to exist."""

import pytest
from toy_runs import execute, toy_workspace

from prespec.errors import BadInput
from prespec.plan.keys import RunKey
from prespec.plan.workspace import Workspace
from prespec.running.machine import Machine, visible_gpus
from prespec.running.planned import Run

# It ends only once three runs have started, which is more than the cores of a small machine.
MEETS = """
import os
ctx.result(gpus=os.environ['CUDA_VISIBLE_DEVICES'], device=ctx.device)
Path(f'pause-met-{ctx.seed}').touch()
while len(list(Path().glob('pause-met-*'))) < 3: time.sleep(0.02)
"""


def on(root, device):
    (root / "params.yaml").write_text(f"device: '{device}'\n")
    return root


def test_by_default_every_visible_gpu_has_one_run(tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "4,6,GPU-ab")
    root = toy_workspace(tmp_path, arms={"a": {"first": MEETS}}, seeds=[0, 1, 2, 3], time_limit=100)
    records = [record for _, record in execute(on(root, "cuda"), jobs=None).sealed]
    *first, last = sorted(records, key=lambda record: record.started)
    assert [record.results["gpus"] for record in first] == ["4", "6", "GPU-ab"]
    assert {(r.status, r.results["device"]) for r in records} == {("complete", "cuda")}
    assert last.results["gpus"] in ("4", "6", "GPU-ab")
    assert last.hardware["deterministic"] == "unknown"


def test_a_script_is_given_its_gpu(tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "4,6")
    script = {"entry": None, "command": ["sh", "gpu.sh", "{lr}"], "files": [], "factor": ["lr"]}
    collect = {"loss": {"output": r"gpu (\d)"}}
    root = toy_workspace(tmp_path, **script, config={"lr": 0.01}, collect=collect, outputs=[])
    (root / "gpu.sh").write_text("echo gpu $CUDA_VISIBLE_DEVICES")
    assert {r.results["loss"] for _, r in execute(on(root, "cuda"), jobs=None).sealed} == {4, 6}


@pytest.mark.parametrize(
    ("device", "processes", "jobs", "expected"),
    [
        ("cuda", 1, None, ["0", "1", "2", "3"]),
        ("cuda", 1, 2, ["0", "1"]),
        ("cuda", 1, 6, ["0", "1", "2", "3", "0", "1"]),
        ("cuda", 2, None, ["01", "23"]),
        ("cuda", 3, None, ["012"]),
        ("cuda:2", 1, None, ["2"]),
        ("cuda:2", 2, None, ["23"]),
    ],
)
def test_gpus_are_shared_only_when_more_jobs_are_asked_for(
    machine, device, processes, jobs, expected
):
    gpus, run = machine(device, processes, jobs)
    shares = filter(None, [gpus.take(run) for _ in range(8)])
    assert ["".join(share.gpus) for share in shares] == expected


def test_a_second_command_takes_the_gpus_that_the_first_leaves(machine):
    (first, run), (second, _) = machine("cuda", 2), machine("cuda", 2)
    held = first.take(run)
    assert (second.take(run).gpus, second.take(run)) == (["2", "3"], None)
    first.release(held)
    assert second.take(run).gpus == ["0", "1"]


def test_a_run_that_needs_more_gpus_than_are_visible_is_refused(machine):
    gpus, run = machine("cuda:3", 2)
    with pytest.raises(BadInput, match="needs 2 GPUs .* visible ones are 0, 1, 2, 3"):
        gpus.check(run)


@pytest.mark.parametrize(("named", "visible"), [("", []), ("-1", []), ("1, 0,-1,2", ["1", "0"])])
def test_gpus_are_visible_as_they_are_to_cuda(monkeypatch, named, visible):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", named)
    assert visible_gpus() == visible


@pytest.fixture
def machine(tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0,1,2,3")
    plan = Workspace(toy_workspace(tmp_path)).study("toy").plan

    def make(device, processes, jobs=None):
        workspace = Workspace(on(tmp_path, device))
        ranks = plan.model_copy(update={"processes": processes})
        return Machine(workspace, jobs), Run(workspace, ranks, "", RunKey("arm", "slow", 0), {})

    return make
