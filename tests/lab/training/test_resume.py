import resource
import signal
import subprocess
import sys

import pytest
import torch
import toy_training
from safetensors.torch import load_file
from toy_training import SCRIPT_SETTINGS, Toy, read_journal, run

from prespec.context import Context, Stopped
from prespec.errors import PrespecError
from prespec.lab.training import checkpoints
from prespec.lab.training.loop import Probe


def assert_identical(resumed, unbroken):
    torch.testing.assert_close(resumed[0], unbroken[0], rtol=0, atol=0)
    assert resumed[1].curves == unbroken[1].curves
    assert resumed[1].results == unbroken[1].results


def stop_halfway(folder, **settings):
    ctx = Context(folder)
    stop = Probe(lambda *_: ctx.request_stop() or "stopped here", [0.5])
    with pytest.raises(Stopped):
        run(folder, model=Toy(noise=0.3), ctx=ctx, probes=[stop], **settings)
    return sorted(ctx.checkpoints.iterdir())


def finish(folder, **settings):
    """Also returns the first step that this call took."""
    steps = []
    watch = Probe(lambda model, step, _: steps.append(step), [i / 13 for i in range(1, 14)])
    return run(folder, model=Toy(noise=0.3), probes=[watch], **settings), steps[0]


def test_a_stopped_run_saves_a_checkpoint_and_resumes_bit_for_bit(tmp_path):
    stop_halfway(tmp_path / "a")
    resumed, first_step = finish(tmp_path / "a")
    assert first_step == 7
    assert resumed[2].findings == ["stopped here"]
    assert_identical(resumed, finish(tmp_path / "b")[0])


@pytest.mark.parametrize(
    "damage", [lambda b: b[: len(b) // 2], lambda b: b[:-1] + bytes([b[-1] ^ 1])]
)
def test_a_damaged_checkpoint_falls_back_to_the_one_before(tmp_path, damage):
    _, newest = stop_halfway(tmp_path / "a", checkpoint_seconds=0)
    newest.write_bytes(damage(newest.read_bytes()))
    with pytest.warns(UserWarning, match="is damaged"):
        resumed, first_step = finish(tmp_path / "a")
    assert first_step == 6
    assert_identical(resumed, finish(tmp_path / "b")[0])


def test_a_checkpoint_of_a_newer_format_is_refused_by_name_and_kept(tmp_path, monkeypatch):
    with monkeypatch.context() as newer:
        newer.setattr(checkpoints, "VERSION", 2)
        (path,) = stop_halfway(tmp_path)
    with pytest.raises(PrespecError, match=f"{path.name} is a checkpoint of format 2"):
        finish(tmp_path)
    assert path.exists()


def test_a_checkpoint_of_other_settings_is_never_resumed(tmp_path):
    stop_halfway(tmp_path)
    assert finish(tmp_path, lr=0.01)[1] == 1


def test_a_checkpoint_that_cannot_be_written_is_a_clear_error_and_spares_the_last(tmp_path):
    (saved,) = stop_halfway(tmp_path)
    ctx = Context(tmp_path, rank=1)  # keeps the journal out of it
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        with pytest.raises(PrespecError, match="cannot write the checkpoint"):
            run(tmp_path, model=Toy(noise=0.3), ctx=ctx, checkpoint_seconds=0)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert list(ctx.checkpoints.iterdir()) == [saved]
    assert finish(tmp_path)[1] == 7


def test_a_run_killed_outright_resumes_bit_for_bit(tmp_path):
    killed = subprocess.run([sys.executable, toy_training.__file__, tmp_path / "a", "0.6"])
    assert killed.returncode == -signal.SIGKILL
    assert len(list((tmp_path / "a/checkpoints").iterdir())) == 2
    assert_identical(run(tmp_path / "a", **SCRIPT_SETTINGS), run(tmp_path / "b", **SCRIPT_SETTINGS))


@pytest.mark.parametrize("threads", "12")
def test_two_ranks_killed_and_resumed_match_one_process(tmp_path, monkeypatch, threads):
    for library in ("OMP", "MKL"):
        monkeypatch.setenv(f"{library}_NUM_THREADS", threads)

    def torchrun(kill_at):
        launcher = ["-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1"]
        script = [toy_training.__file__, tmp_path / "two", kill_at]
        command = [sys.executable, *launcher, "--nproc-per-node=2", *script]
        return subprocess.run(command, capture_output=True, text=True, timeout=300)

    assert torchrun("0.6").returncode != 0
    resumed = torchrun("0.3")  # a run that began again would be killed here
    assert resumed.returncode == 0, resumed.stderr
    weights, journal, _ = run(tmp_path / "one", **SCRIPT_SETTINGS)
    two = read_journal(tmp_path / "two")
    assert two.results == journal.results
    for name, curve in journal.curves.items():
        assert two.curves[name] == pytest.approx(curve, rel=1e-4)
    torch.testing.assert_close(load_file(tmp_path / "two/files/weights.safetensors"), dict(weights))
