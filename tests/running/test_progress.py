"""Progress is drawn as bars on a terminal, and as occasional lines anywhere else."""

import pytest
from toy_runs import execute, toy_workspace

from prespec.running import progress
from prespec.running.pace import Pace

SLOWLY = "ctx.log = lambda step, log=ctx.log, **values: time.sleep(0.06) or log(step, **values)"


@pytest.mark.parametrize("is_terminal", [True, False])
def test_it_shows_each_runs_loss_and_the_time_left(tmp_path, monkeypatch, capsys, is_terminal):
    monkeypatch.setenv("TTY_COMPATIBLE", str(int(is_terminal)))
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(progress, "LINE_INTERVAL_SECONDS", 0)
    execute(toy_workspace(tmp_path, arms={"slow": {"first": SLOWLY}}, seeds=[0, 1]))
    output = capsys.readouterr().out
    assert "0 of 2, about " in output and "loss 2." in output
    assert ("\x1b[" in output) == is_terminal


def test_an_arm_that_now_takes_longer_stretches_what_is_expected_of_the_others(tmp_path):
    then = {record.arm: record for _, record in execute(toy_workspace(tmp_path)).sealed}
    pace = Pace()
    pace.recall("toy", then.values())
    pace.learn("toy", then["slow"].model_copy(update={"seconds": 3 * then["slow"].seconds}))
    expected = {("toy", "arm", arm): 3 * record.seconds for arm, record in then.items()}
    assert pace.expected() == pytest.approx(expected)
