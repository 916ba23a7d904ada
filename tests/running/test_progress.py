"""Progress is drawn as bars on a terminal, and as occasional lines anywhere else."""

import pytest
from toy_runs import execute, toy_workspace

from prespec.running import progress

SLOWLY = "ctx.log = lambda step, log=ctx.log, **values: time.sleep(0.06) or log(step, **values)"


@pytest.mark.parametrize("is_terminal", [True, False])
def test_it_shows_each_runs_loss_and_the_time_left(tmp_path, monkeypatch, capsys, is_terminal):
    monkeypatch.setenv("TTY_COMPATIBLE", str(int(is_terminal)))
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(progress, "LINE_INTERVAL_SECONDS", 0)
    execute(toy_workspace(tmp_path, arms={"slow": {"first": SLOWLY}}, seeds=[0, 1]))
    output = capsys.readouterr().out
    assert "0 of 2, about 00:0" in output and "loss 2." in output
    assert ("\x1b[" in output) == is_terminal


def test_an_arm_that_now_takes_longer_stretches_what_is_expected_of_the_others(tmp_path):
    wait = {"first": "time.sleep(Path('pause-now').exists())"}
    root = toy_workspace(tmp_path, arms={"slow": wait, "fast": {}})
    then = {record.arm: record.seconds for _, record in execute(root).sealed}
    (root / "pause-now").touch()
    batch = execute(root, "slow", again=True)
    now = batch.sealed[0][1].seconds
    expected = {("toy", "slow"): now, ("toy", "fast"): then["fast"] * now / then["slow"]}
    assert batch._at_this_pace() == pytest.approx(expected)
