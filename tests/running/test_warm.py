"""A worker that is forked from a warm process gives what a fresh one gives."""

import gzip
import numbers
import shutil

import pytest
from toy_runs import execute, history, toy_workspace

from prespec.plan.workspace import Workspace
from prespec.running.attempt import log_path
from prespec.running.files import find_files
from prespec.running.warm import preloads

ENTRY = """
import atexit, gzip, os, random, sys
from pathlib import Path
import numpy as np
import edited

calls, left_open = [], []

def run(config, ctx):
    calls.append(1)
    ctx.result(is_forked=int("--warm" in sys.orig_argv), calls=len(calls), version=edited.VERSION)
    ctx.result(unseeded=[random.random(), np.random.rand()], pid=os.getpid(), leads=os.getpgid(0))
    np.random.seed(ctx.seed)
    ctx.result(loss=np.random.rand() + len(Path("table.csv").read_text()), argv=len(sys.argv))
    left_open.append(gzip.open(ctx.dir / "open.gz", "wt"))
    left_open[0].write("never closed")
    atexit.register((ctx.dir / "at-exit").touch)
    print("printed")
    if ctx.seed == 1:
        Path("pause-edit").exists() and os.replace("pause-edit", "edited.py")
    if ctx.seed == 3:
        os._exit(7)
"""


def workspace(root, entry=ENTRY, seeds=(0, 1)):
    toy_workspace(root, entry="warm:run", arms={"slow": {}}, seeds=seeds, files=[])
    for name, text in {"warm.py": entry, "edited.py": "VERSION = 1", "table.csv": "1,2"}.items():
        (root / name).write_text(text)
    return root


def test_forked_runs_share_nothing_and_match_a_fresh_one(tmp_path):
    root = workspace(tmp_path, seeds=[0, 1, 2, 3])
    (root / "pause-edit").write_text("VERSION = 22")
    *forked, crashed = (record for _, record in execute(root, jobs=1).sealed)
    results = [record.results for record in forked]
    assert [(r["is_forked"], r["calls"], r["argv"]) for r in results] == [(1, 1, 2)] * 3
    assert [r["version"] for r in results] == [1, 1, 22]
    assert len({value for r in results for value in r["unseeded"]}) == 6
    assert all(r["pid"] == r["leads"] for r in results)
    assert crashed.reason == "its process ended with status 7: printed"
    folder = find_files(Workspace(root), history(root), forked[0])
    assert gzip.decompress((folder / "open.gz").read_bytes()) == b"never closed"

    (root / "edited.py").write_text("VERSION = 1")
    (fresh,) = (record for _, record in execute(root, seed=0, again=True).sealed)
    assert (fresh.results["is_forked"], fresh.results["loss"]) == (0, results[0]["loss"])
    assert fresh.inputs == forked[0].inputs and "table.csv" in fresh.inputs.files
    assert fresh.files.keys() == forked[0].files.keys() == {"open.gz", "at-exit"}


DAEMON = """
import sys, threading, time
import numpy

def tick():
    while True:
        time.sleep(0.001)

class SlowToClose:
    def __del__(self, sleep=time.sleep):
        sleep(0.1)

def run(config, ctx):
    global left_open
    left_open = SlowToClose()
    threading.Thread(target=tick, daemon=True).start()
    ctx.result(loss=1, is_forked=int("--warm" in sys.orig_argv))
    print("printed")
"""


def test_a_daemon_thread_ends_as_quietly_as_in_a_fresh_process(tmp_path):
    root = workspace(tmp_path, DAEMON)
    _, record = execute(root, jobs=1).sealed[0]
    assert record.results["is_forked"]
    assert log_path(Workspace(root), record).read_text() == "printed\n"


def test_a_module_of_the_workspace_that_a_library_imports_keeps_workers_fresh(tmp_path):
    root = workspace(tmp_path)
    shutil.copy(numbers.__file__, root)
    assert [record.results["is_forked"] for _, record in execute(root).sealed] == [0, 0]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("import numpy", ("numpy",)),
        ("import os, numpy; os.environ['A']; os.environ.get('B')", ("numpy",)),
        ("def f():\n from scipy import stats", ("scipy", "scipy.stats")),
        ("import torch; torch.optim.Adam", ("torch", "torch._dynamo")),
        ("import os; os.environ['OMP_NUM_THREADS'] = '4'; import numpy", ()),
        ("import os, torch\ndef f(): os.environ.setdefault('A', 'b')", ()),
        ("from os import environ as e; e['A'] = 'b'; import numpy", ()),
        ("import os; del os.environ['A']; import numpy", ()),
        ("import sys; sys.path.insert(0, 'fork'); import numpy", ()),
        ("import importlib; importlib.import_module('setup'); import numpy", ()),
        ("import dotenv, numpy", ()),
        ("import numpy(", ()),
    ],
)
def test_nothing_is_imported_ahead_of_code_that_could_tell(tmp_path, source, expected):
    (tmp_path / "entry.py").write_text(source)
    libraries = [name for name in ("numpy", "scipy", "torch", "dotenv") if name in source]
    assert preloads([tmp_path / "entry.py"], libraries) == expected


TORCH = """
import sys, torch

def run(config, ctx):
    ctx.result(is_forked=int("--warm" in sys.orig_argv), unseeded=torch.rand(1).item())
    torch.manual_seed(0)
    weight = torch.randn(300, 300, requires_grad=True)
    optimiser = torch.optim.Adam([weight])
    for _ in range(3):
        (loss := (weight @ weight).square().mean()).backward()
        optimiser.step()
    ctx.result(loss=loss.item(), threads=torch.get_num_threads())
"""


def test_torch_gives_the_same_bits_on_two_threads_and_its_own_unseeded_numbers(tmp_path):
    root = toy_workspace(tmp_path, entry="t:run", arms={"a": {}}, seeds=[0, 1], files=[], threads=2)
    (root / "t.py").write_text(TORCH)
    sealed = execute(root).sealed + execute(root, seed=0, again=True).sealed
    results = [record.results for _, record in sealed]
    assert [each["is_forked"] for each in results] == [1, 1, 0]
    assert len({(each["loss"], each["threads"]) for each in results}) == 1
    assert len({each["unseeded"] for each in results}) == 3
