import pytest
from toy_ranks import trainer_workspace
from toy_runs import execute, finish, history, roles, started, still_running, wait_for


def test_two_ranks_stop_resume_and_leave_one_record_that_matches_one_process(tmp_path):
    alone = trainer_workspace(tmp_path / "alone")
    execute(alone, "slow")
    root = trainer_workspace(tmp_path / "ranks", processes=2)
    (root / "pause").touch()
    with started(root, "prespec", "run", "toy/slow") as launch:
        wait_for((root / "paused").exists)
        launch.terminate()
        finish(launch, status=1)
    wait_for(lambda: not still_running(root), seconds=10)
    (root / "pause").unlink()
    execute(root, "slow")

    assert roles(root) == [("slow", "stopped"), ("slow", "counted")]
    stopped, counted = history(root).records
    assert counted.resumes == stopped.id
    expected = history(alone).counted("slow", 0).results
    assert counted.results == expected | {"ranks": 2, "loss": pytest.approx(expected["loss"])}
