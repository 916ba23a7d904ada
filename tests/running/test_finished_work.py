"""Whatever happens after the training, the weights stay, and the message says where."""

import pytest
from toy_runs import RULE, execute, history, roles, toy_workspace

from prespec.plan.keys import RunKey
from prespec.plan.workspace import Workspace
from prespec.running import attempt, workdirs
from prespec.running.ending import Ending, read_ending, reserve_ending, write_ending
from prespec.running.files import find_files

LAST = {
    "linked": (
        "(ctx.checkpoints / 'step-9').mkdir(); (ctx.checkpoints / 'step-9/w').write_text('best'); "
        "(ctx.dir / 'best').symlink_to(ctx.checkpoints / 'step-9'); "
        "(ctx.dir / 'loop').symlink_to(ctx.dir); (ctx.dir / 'up').symlink_to(Path.cwd())"
    ),
    "crashes": "import atexit, os; atexit.register(os.kill, os.getpid(), 11)",
    "hangs": "import threading; threading.Thread(target=time.sleep, args=[3600]).start()",
    "saves-late": (
        "import threading\n"
        "def save(file=(ctx.dir / 'late').open('wb', 0)):\n"
        "    for _ in range(30): file.write(b'w'); time.sleep(0.1)\n"
        "threading.Thread(target=save).start()"
    ),
    "prefetches": (
        "import multiprocessing\n"
        "with ctx.deferred_stop():\n"
        "    multiprocessing.Process(target=time.sleep, args=[3600], daemon=True).start()\n"
        "    time.sleep(0.2)"
    ),
    "raises": "saved.unlink(); plt",
    "lacks": "(ctx.dir / 'weights.txt').rename(ctx.dir / 'wieghts.txt')",
}


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = toy_workspace(
        tmp_path_factory.mktemp("work"), arms={arm: {"last": last} for arm, last in LAST.items()}
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(attempt, "LINGER_SECONDS", 2)
        execute(root, jobs=len(LAST))
    return root


def files_of(root, arm):
    record = history(root).counted(arm, 0)
    assert record.status == "complete"
    return record, find_files(Workspace(root), history(root), record)


def test_a_link_to_a_checkpoint_folder_is_followed_and_one_to_a_folder_above_is_not(root):
    record, folder = files_of(root, "linked")
    assert list(record.files) == ["best/w", "weights.txt"]
    assert (folder / "best/w").read_text() == "best" and not (folder / "best").is_symlink()


@pytest.mark.parametrize(
    ("arm", "reason"),
    [
        ("crashes", "after its entry had ended, its process died of SIGSEGV"),
        ("hangs", "after its entry had ended, its process hung, and was ended"),
        ("prefetches", ""),
    ],
)
def test_an_entry_that_returned_is_complete_whatever_its_process_does_next(root, arm, reason):
    record, folder = files_of(root, arm)
    assert record.reason == reason and (folder / "weights.txt").exists()


def test_a_thread_that_is_still_saving_may_finish(root):
    record, _ = files_of(root, "saves-late")
    assert (record.files["late"].bytes, record.reason) == (30, "")


def test_the_files_of_attempts_that_do_not_count_outlast_their_retries(root, capsys):
    first = next(record for record in history(root).records if record.arm == "raises")
    assert (first.status, "loss" in first.results) == ("failed", True)
    ((_, second),) = execute(root, "raises").sealed
    folder = ".prespec/kept/toy/default/raises/seed-0"
    assert f"Its files are kept in {folder}/{second.attempt}" in capsys.readouterr().out
    assert all((root / folder / r.attempt / "files/weights.txt").exists() for r in (first, second))
    assert len(list(root.glob(".prespec/kept/**/lacks/**/wieghts.txt"))) == 1
    assert len(workdirs.kept(root)) == 3


def test_checkpoints_that_mended_code_cannot_resume_are_kept(tmp_path, capsys):
    last = "(ctx.dir / 'best').symlink_to(saved); decay.typo"
    root = toy_workspace(tmp_path, arms={"slow": {"last": last}})
    ((_, failed),) = execute(root).sealed
    assert workdirs.unsealed(root, "toy", "default") == [(failed.attempt, RunKey("arm", "slow", 0))]
    (root / "toy_rule.py").write_text(RULE + "decay.typo = 0\n")
    execute(root)
    (kept,) = workdirs.kept(root)
    assert f"kept in {kept}" in capsys.readouterr().out
    assert (root / kept / "files/best").read_text().startswith("[28,")
    assert workdirs.unsealed(root, "toy", "default") == []


def test_a_run_that_finished_as_its_command_was_killed_is_not_trained_again(tmp_path, monkeypatch):
    root = toy_workspace(tmp_path)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(attempt.Attempt, "finish", interrupt)
        execute(root, "slow")
    assert [key.arm for _, key in workdirs.unsealed(root, "toy", "default")] == ["slow"]
    assert not execute(root, "slow").sealed and roles(root) == [("slow", "counted")]


def interrupt(_):
    raise KeyboardInterrupt


def test_the_time_limit_ends_a_run_even_if_it_ignores_the_signal(tmp_path):
    deaf = "import signal; signal.signal(15, signal.SIG_IGN); ctx.result(early=1); time.sleep(3600)"
    arms = {"sleeps": {"first": "time.sleep(3600)"}, "deaf": {"first": deaf}}
    records = [r for _, r in execute(toy_workspace(tmp_path, arms=arms, time_limit=3)).sealed]
    overdue = ("failed", "it ran past its time limit of 3.0 s")
    assert [(record.status, record.reason) for record in records] == [overdue] * 2
    assert records[1].results == {"early": 1}


def test_a_run_is_complete_only_once_every_rank_has_finished(tmp_path):
    def end(rank, *ending):
        reserve_ending(tmp_path, rank)
        write_ending(tmp_path, rank, Ending(*ending))
        return read_ending(tmp_path, ranks=2)

    assert end(0, "complete") is None
    assert end(1, "failed", "no shard") == Ending("failed", "no shard")
    assert end(1, "complete") == Ending("complete")


def test_an_ending_needs_no_new_room_on_the_disk(tmp_path):
    reserve_ending(tmp_path, 0)
    (room,) = tmp_path.iterdir()
    reserved = room.stat()
    write_ending(tmp_path, 0, Ending("failed", "\U0001f600 " * 10**5))
    (written,) = tmp_path.iterdir()
    assert written.stat().st_ino == reserved.st_ino and written.stat().st_size <= reserved.st_size
