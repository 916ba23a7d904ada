import pytest
from toy_runs import toy_workspace

from prespec.errors import BadInput
from prespec.plan.keys import RunKey
from prespec.plan.workspace import Workspace
from prespec.running.planned import Run
from prespec.running.process import GRACE_SECONDS
from prespec.running.slurm import minutes, settings

# The forms that sbatch's manual lists.
TIMES = {90: 90, "90:30": 91, "8:00:00": 480, "1-2": 1560, "1-2:03": 1563, "1-02:03:04": 1564}


@pytest.mark.parametrize(("time", "expected"), TIMES.items())
def test_a_time_limit_becomes_minutes(time, expected):
    assert minutes(time) == expected


@pytest.mark.parametrize("time", ["8h", "1:2:3:4", -5, 0, 1.5, None])
def test_any_other_time_is_refused(time):
    with pytest.raises(BadInput, match="slurm: time: expected minutes"):
        minutes(time)


def test_the_warning_comes_in_time_for_a_checkpoint(tmp_path):
    (toy_workspace(tmp_path) / "params.yaml").write_text("slurm:\n  time: 8:00:00\n")
    workspace = Workspace(tmp_path)
    chosen = settings(Run(workspace, workspace.study("toy").plan, "", RunKey("arm", "slow", 0), {}))
    assert chosen["time"] == 480 and chosen["signal_delay_s"] > GRACE_SECONDS
