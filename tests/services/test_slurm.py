import pytest
from toy_ranks import trainer_workspace
from toy_runs import call, execute, history, roles, toy_workspace, wait_for

pytestmark = [pytest.mark.services, pytest.mark.usefixtures("slurm")]


def drain(root):
    """Wait for the queue to empty. Slurm would hold a requeued job back for two minutes."""

    def is_empty():
        for job in call(root, "squeue", "-h", "-t", "pending", "-o", "%i").split():
            call(root, "scontrol", "update", f"jobid={job}", "starttime=now", status=None)
        return not call(root, "squeue", "-h")

    wait_for(is_empty, seconds=400)


@pytest.mark.parametrize(
    "interruption",
    [
        ["srun", "--partition=urgent", "--nodes=2", "true"],
        ["scancel", "--signal=USR2", "--name=toy"],  # what Slurm sends as the time limit nears
    ],
    ids=["preempted", "out of time"],
)
def test_an_interrupted_job_is_requeued_and_resumes(tmp_path, interruption):
    root = toy_workspace(tmp_path, compare="toy:compare", study_results=["spread"])
    (root / "params.yaml").write_text("slurm:\n  time: 8:00:00\n")
    (root / "pause-10").touch()
    assert "Jobs submitted: 1" in call(root, "prespec", "run", "toy/slow", "--slurm")
    wait_for((root / "paused-10").exists)
    call(root, *interruption)
    wait_for(lambda: history(root).records)
    (root / "pause-10").unlink()
    drain(root)
    assert "Jobs submitted: 1" in call(root, "prespec", "run", "toy", "--slurm")
    drain(root)

    assert roles(root) == [("slow", "stopped"), *((s, "counted") for s in ("slow", "fast", ""))]
    stopped, resumed = history(root).records[:2]
    assert resumed.resumes == stopped.id
    assert resumed.results["loss"] == pytest.approx(3 * 0.99**30)


def test_a_run_on_two_nodes_matches_one_process(tmp_path):
    alone = trainer_workspace(tmp_path / "alone")
    execute(alone, "slow")
    root = trainer_workspace(tmp_path / "nodes", nodes=2)
    call(root, "prespec", "run", "toy/slow", "--slurm")
    drain(root)
    assert roles(root) == [("slow", "counted")]
    expected = history(alone).counted("slow", 0).results
    found = history(root).counted("slow", 0).results
    assert found == expected | {"ranks": 2, "loss": pytest.approx(expected["loss"])}


def test_a_tuned_arm_is_held_until_its_search_has_ended(tmp_path):
    tune = {"over": {"lr": [0.01, 0.03]}, "by": "min(loss)", "seeds": [100]}
    root = toy_workspace(tmp_path, arms={"slow": {}}, factor=[], tune=tune)
    assert "Jobs submitted: 3" in call(root, "prespec", "run", "toy", "--slurm")
    drain(root)
    assert [record.key.purpose for record in history(root).records] == ["search", "search", "arm"]
    assert history(root).counted("slow", 0).config["lr"] == 0.03
