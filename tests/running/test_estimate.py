from toy_ranks import trainer_workspace
from toy_runs import toy_workspace
from toy_training import Counting

from prespec.plan.workspace import Workspace
from prespec.running import estimate


def estimates(root):
    workspace = Workspace(root)
    found = list(estimate.estimates(workspace, workspace.study("toy").plan))
    assert not workspace.frozen()
    return found


def test_the_trainer_gives_tokens_time_and_disk_without_training(tmp_path):
    (trainer_workspace(tmp_path, arms={"slow": {}}) / "pause").touch()
    (found,) = estimates(tmp_path)
    assert found.tokens == Counting().batch(0, 49).tokens
    assert (found.seconds > 0, found.disk_bytes) == (True, 4 * (88 + 72 + 99 + 3))


def test_another_entry_is_timed_whole_or_by_its_progress_or_says_why_not(tmp_path, monkeypatch):
    monkeypatch.setattr(estimate, "MOST_SECONDS", 4)
    slow = "for n in range(1000): time.sleep(0.1); ctx.progress(n, 1000)"
    arms = {"quick": {}, "slow": {"first": slow}, "broken": {"first": "1 / 0"}}
    quick, slow, broken = estimates(toy_workspace(tmp_path, arms=arms))
    assert (quick.note, quick.disk_bytes > 0) == ("a whole run", True)
    assert (slow.note, slow.seconds >= 100) == ("from its progress", True)
    assert (broken.seconds, "ZeroDivisionError" in broken.note) == (None, True)
