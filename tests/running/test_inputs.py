"""Real runs, watched: an edit between two arms confounds them, and ordinary work does not."""

import json
import os
import threading

import pytest
from toy_runs import execute, history, wait_for

from prespec.errors import BadInput
from prespec.plan.workspace import Workspace
from prespec.registry.inputs import differing
from prespec.running import reuse
from prespec.running.amending import amend
from prespec.running.watching import digests, scope
from prespec.running.watching.digests import Today
from prespec.verdict import controls
from prespec.verdict.confounds import confound

ENTRY = """\
import glob, os, subprocess, sys, time
from pathlib import Path

def run(config, ctx):
    {}
    ctx.result(loss=1.0)
"""
PRINTS = {"collect": {"loss": {"output": r"loss (\S+)"}}, "entry": None}


def workspace(root, code="pass", files=(), config=(), **study):
    study = {"title": "T", "entry": "e:run", "config": {"x": 0, **dict(config)}} | study
    study |= {"factor": ["x"], "arms": {"a": {}, "b": {"x": 1}}, "results": ["loss"]}
    text = json.dumps({key: value for key, value in study.items() if value})
    write(root, {"registry/toy/study.yaml": text, "e.py": ENTRY.format(code), **dict(files)})
    return root


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(text if isinstance(text, bytes) else text.encode())


def across(root, edits):
    """What confounds two arms with these edits between them."""
    execute(root, "a")
    write(root, edits)
    execute(root, "b")
    past = history(root)
    runs = [past.counted("a", 0), past.counted("b", 0)]
    assert all(run and run.inputs for run in runs), [r.reason for r in past.records]
    return confound(past, runs).removeprefix("its runs read different versions of ")


def due(root):
    """The labels of the runs that `prespec run` makes."""
    before = {record.id for record in history(root).records}
    execute(root)
    return sorted(record.label for record in history(root).records if record.id not in before)


WAYS_TO_READ = {
    "open": ("open('d' + '.csv').read()", "d.csv"),
    "computed import": ("__import__('mod' + 'el')", "model.py"),
    "exec": ("exec(Path('conf/x.py').read_text())", "conf/x.py"),
    "after chdir": ("os.chdir('conf'); Path('y.txt').read_text()", "conf/y.txt"),
    "subprocess": ("subprocess.run([sys.executable, '-c', 'import mod' + 'el'])", "model.py"),
    "forked child": ("os.wait() if os.fork() else os._exit(bool(open('d.csv')))", "d.csv"),
    "argument": ("subprocess.run(['cat', 'd' + '.csv'])", "d.csv"),
    "shell line": ("os.system('wc -l < d' + '.csv')", "d.csv"),
    "sourced script": ("subprocess.run(['sh', 'go.sh'])", "conf/y.txt"),
    "unwatched Python": ("subprocess.run([sys.executable, '-E', 'main.py'])", "model.py"),
    "native, by name": ("import ctypes; ctypes.CDLL(None).fopen(b'w.bin', b'r')", "w.bin"),
    "Arrow": ("import pyarrow; pyarrow.memory_map('d' + '.csv').read()", "d.csv"),
    "SQLite": ("import sqlite3; sqlite3.connect('d' + '.csv')", "d.csv"),
}
FILES = dict.fromkeys(["d.csv", "model.py", "conf/x.py", "conf/y.txt", "w.bin"], "1\n") | {
    "go.sh": '# see README.md\nHERE=$(dirname "$0")\n. "$HERE/more.sh"\n',
    "more.sh": "KIND=y; cat conf/$KIND.txt\n",
    "main.py": "import model\n",
    "README.md": "Hello",
}


@pytest.mark.parametrize(("code", "file"), WAYS_TO_READ.values(), ids=WAYS_TO_READ)
def test_only_the_file_that_was_read_confounds(tmp_path, code, file):
    edits = dict.fromkeys(["d.csv", "model.py", "conf/x.py", "conf/y.txt", "w.bin"], "22\n")
    assert across(workspace(tmp_path, code, FILES), edits | {"README.md": "Bye"}) == file


def test_parquet_and_safetensors_at_computed_paths(tmp_path):
    import numpy as np
    import pandas as pd
    from safetensors.numpy import save

    def files(n):
        table = pd.DataFrame({"n": [n]}).to_parquet()
        return {"t/train.parquet": table, "t/train.safetensors": save({"n": np.array([n])})}

    code = "import pyarrow.parquet as pq, safetensors.numpy as st; at = 't/train'; "
    code += "pq.read_table(f'{at}.parquet'); st.load_file(f'{at}.safetensors')"
    found = across(workspace(tmp_path, code, files(1)), files(2))
    assert found == "t/train.parquet and t/train.safetensors"


def test_a_script_behind_a_wrapper_and_the_config_that_it_finds_itself(tmp_path):
    files = {
        "run.sh": 'python train.v2.py "$@"\n',
        "train.v2.py": "print('loss', open('conf/config' + '.yaml').read())\n",
        "conf/config.yaml": "1",
    }
    workspace(tmp_path, files=files, command=["sh", "run.sh"], **PRINTS)
    assert across(tmp_path, {"conf/config.yaml": "2"}) == "conf/config.yaml"
    past = history(tmp_path)
    assert sorted(past.records[0].inputs.files) == sorted(files)
    assert "Of what sh read, only what was named is known." in controls.unwatched(past)


def test_what_the_config_names_counts_unread_and_wherever_it_lies(tmp_path):
    write(tmp_path, {"outside/t.csv": "1", "linked/u.csv": "1"})
    config = {"table": "../outside/t.csv", "more": [{"folder": "shards"}], "sep": "/", "dot": "."}
    root = workspace(tmp_path / "w", "Path('link/u.csv').resolve().read_text()", config=config)
    write(root, {"shards/0.bin": "1", "shards/README.md": "1"})
    (root / "link").symlink_to(tmp_path / "linked")
    edits = dict.fromkeys(
        ["../outside/t.csv", "link/u.csv", "shards/1.bin", "shards/README.md"], "2"
    )
    assert across(root, edits) == "../outside/t.csv, link/u.csv and the list of shards/*.bin"


def test_a_shard_that_joins_those_a_run_globs_for(tmp_path):
    workspace(tmp_path, "[open(f) for f in glob.glob('d/*.csv')]", {"d/0.csv": "1"})
    assert across(tmp_path, {"d/1.csv": "1"}) == "the list of d/*.csv"


def test_a_module_from_outside_the_workspace(tmp_path, monkeypatch):
    write(tmp_path, {"lib/shared_model.py": "x = 1"})
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "lib"))
    monkeypatch.syspath_prepend(tmp_path / "lib")
    root = workspace(tmp_path / "w", "import shared_model")
    assert across(root, {"../lib/shared_model.py": "x = 22"}) == "the module shared_model"


@pytest.mark.parametrize("reads", ["before", "after"])
def test_a_file_counts_as_it_was_when_it_was_read(tmp_path, reads):
    wait = "[(Path('waits').touch(), time.sleep(0.02)) for _ in iter(Path('hold').exists, False)]"
    steps = ["import metric", wait]
    code = "; ".join(steps if reads == "before" else reversed(steps))
    execute(workspace(tmp_path, code, {"metric.py": "x = 1"}), "a")

    def edit():
        wait_for((tmp_path / "waits").exists)
        write(tmp_path, {"metric.py": "x = 22"})
        (tmp_path / "hold").unlink()

    (tmp_path / "hold").touch()
    threading.Thread(target=edit).start()
    execute(tmp_path, "b")
    first, second = history(tmp_path).records
    assert differing(first, second) == ([] if reads == "before" else ["metric.py"])
    assert (first.code.digest == second.code.digest) == (reads == "before")


def test_an_edit_that_keeps_size_and_time_does_not_run_old_bytecode(tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    workspace(tmp_path, "import m; return ctx.result(loss=m.x)", {"m.py": "x = 1"})
    execute(tmp_path, "a")
    then = (tmp_path / "m.py").stat().st_mtime
    write(tmp_path, {"m.py": "x = 2"})
    os.utime(tmp_path / "m.py", (then, then))
    execute(tmp_path, "b")
    assert [record.results["loss"] for record in history(tmp_path).records] == [1, 2]


WAYS_TO_WRITE = {
    "a cache": "c = Path('c.txt'); c.write_text((c.read_text() if c.exists() else '') + 'x')",
    "by renaming": "Path('t').write_text(new); os.replace('t', 'c.txt'); open('c.txt')",
    "a database": "import sqlite3; sqlite3.connect('c.db').execute(f'create table t{new}(x)')",
    "unseen, then read": "os.system(f'date +%N | tee c.txt'); open('c.txt').read()",
    "a named folder": "os.makedirs('out', exist_ok=True); Path('out', ctx.arm).write_text(new)",
    "a named folder, unseen": "os.system(f'mkdir -p out; date +%N > out/{ctx.arm}.txt')",
}


@pytest.mark.parametrize("code", WAYS_TO_WRITE.values(), ids=WAYS_TO_WRITE)
def test_what_runs_write_is_no_input(tmp_path, code):
    code = f"new = str(time.time_ns()); {code}"
    execute(workspace(tmp_path, code, config={"out": "out"}, seeds=[0, 1]), jobs=1)
    past = history(tmp_path)
    assert [record.status for record in past.records] == ["complete"] * 4
    assert confound(past, past.records) == "" and not list(controls.flags(past))
    assert due(tmp_path) == []


def test_what_is_never_an_input(tmp_path):
    names = [".env", "keys/api.pem", "env/pyvenv.cfg", "env/lib/x.txt", ".git/HEAD", "logs/a.log"]
    names += ["mlruns/0/meta.yaml", "data/pools/p/x.bin", "registry/other/study.yaml"]
    code = f"[open(name).read() for name in {[*names, 'params.yaml', 'tokenizer.json']}]"
    files = dict.fromkeys([*names, "tokenizer.json"], "1") | {"params.yaml": "device: cpu"}
    workspace(tmp_path, code, files, not_inputs=["*.log"])
    edits = dict.fromkeys([*names, "notes.ipynb"], "2") | {"params.yaml": "jobs: 1"}
    assert across(tmp_path, edits) == ""
    assert list(history(tmp_path).records[0].inputs.files) == ["e.py", "tokenizer.json"]
    assert due(tmp_path) == []


def test_other_line_ends_are_the_same_version(tmp_path):
    workspace(tmp_path, "open('d.csv')", {"d.csv": "1\n2\n"})
    crlf = {n: (tmp_path / n).read_bytes().replace(b"\n", b"\r\n") for n in ("d.csv", "e.py")}
    assert across(tmp_path, crlf) == "" and due(tmp_path) == []
    assert len({record.code.digest for record in history(tmp_path).records}) == 1
    assert scope.digest([b"a\r", b"\nb\r"]) == scope.digest([b"a\nb\r"]) != scope.digest([b"a\nb"])
    assert scope.digest([b"\0\r\n"]) != scope.digest([b"\0\n"])


def test_a_large_folder_is_one_digest_and_is_hashed_once(tmp_path, monkeypatch):
    files = {f"images/{n % 30}/{n}.jpg": str(n) for n in range(3000)}
    code = "[open(f) for f in sorted(glob.glob('images/*/*'))[config['x'] :: 7]]"
    monkeypatch.setattr(digests, "SETTLED_SECONDS", 0)
    assert across(workspace(tmp_path, code, files), {"images/3/3.jpg": "x"}) == "images/**/*.jpg"
    past = history(tmp_path)
    assert list(past.records[1].inputs.files) == ["e.py", "images/**/*.jpg"]
    monkeypatch.setattr(digests, "file_digest", lambda path: pytest.fail(f"hashed {path} again"))
    assert (
        Today(tmp_path).digest("images/**/*.jpg") == past.records[1].inputs.read["images/**/*.jpg"]
    )


def test_a_large_named_folder_counts_whole_though_little_of_it_is_opened(tmp_path):
    files = {f"d/{n}.bin": str(n) for n in range(300)}
    code = "[open(entry) for entry in list(os.scandir('d'))[:50]]"
    workspace(tmp_path, code, files, config={"data": "d", "prompt": "long " * 100, "re": "a[*"})
    last = list(os.scandir(tmp_path / "d"))[-1].name
    assert across(tmp_path, {f"d/{last}": "x"}) == "d/**/*.bin"


def test_a_stopped_run_does_not_resume_on_another_version(tmp_path):
    code = (
        "open('d.csv'); (ctx.checkpoints / 'c').touch(); Path('go').exists() or ctx.request_stop()"
    )
    execute(workspace(tmp_path, code, {"d.csv": "1"}), "a")
    execute(tmp_path, "a")
    write(tmp_path, {"d.csv": "2", "go": ""})
    execute(tmp_path, "a")
    first, second, third = history(tmp_path).records
    assert second.resumes == first.id and not third.resumes and "d.csv changed" in third.reason
    assert third.inputs.read["d.csv"] == scope.digest([b"2"])


def test_run_and_status_tell_of_a_change_and_a_replication_clears_it(tmp_path, capsys):
    workspace(tmp_path, "open('d.csv')", {"d.csv": "1"})
    execute(tmp_path, "a")
    assert reuse.changes(Workspace(tmp_path), history(tmp_path)) == []
    assert "changed" not in "".join(capsys.readouterr())
    write(tmp_path, {"d.csv": "2"})
    said = reuse.changes(Workspace(tmp_path), history(tmp_path))
    assert said == ["d.csv changed after a seed 0 ran."]
    execute(tmp_path, "b")
    before, _, _ = "".join(capsys.readouterr()).partition("toy/b seed 0")
    assert all(way in before for way in ("prespec run toy", "--supersede a", "--accept d.csv"))
    assert [flag.kind for flag in controls.flags(history(tmp_path))] == ["confounded"]
    assert due(tmp_path) == ["a seed 0"]
    assert not list(controls.flags(history(tmp_path)))
    assert reuse.changes(Workspace(tmp_path), history(tmp_path)) == [] == due(tmp_path)
    (tmp_path / "d.csv").unlink()  # as in a clone that has not pulled it
    assert due(tmp_path) == []


def test_an_edit_in_the_midst_of_a_sweep_is_told_before_the_next_run(tmp_path, capsys):
    edit = "subprocess.run([sys.executable, '-I', '-c', 'open(\"d.csv\", \"w\").write(\"2\")'])"
    execute(workspace(tmp_path, f"open('d.csv'); {edit}", {"d.csv": "1"}), jobs=1)
    assert "d.csv changed after" in "".join(capsys.readouterr()).rpartition(": started")[0]


def test_an_amendment_adopts_a_replication_or_accepts_a_change(tmp_path):
    def amended(**options):
        space = Workspace(tmp_path)
        amend(space, space.study("toy").plan, "why", print, **options)
        assert due(tmp_path) == []
        return [flag.kind for flag in controls.flags(history(tmp_path))]

    workspace(tmp_path, "return ctx.result(loss=int(open('d.csv').read()))", {"d.csv": "1"})
    assert across(tmp_path, {"d.csv": "2"}) == "d.csv" and due(tmp_path) == ["a seed 0"]
    assert amended(supersede=["a"]) == []
    assert history(tmp_path).counted("a", 0).results == {"loss": 2}
    write(tmp_path, {"d.csv": "2\n"})
    with pytest.raises(BadInput, match="no run read another version of it. These differ: d.csv"):
        amended(accept=["e.py"])
    assert amended(accept=["./d.csv"]) == ["accepted-change"]


def test_a_search_on_another_version_is_a_flag(tmp_path):
    tune = {"over": {"lr": [1, 2]}, "by": "min(loss)", "seeds": [9]}
    workspace(tmp_path, "open('d.csv')", {"d.csv": "1"}, config={"lr": 1}, tune=tune)
    execute(tmp_path)
    searched = [run for run in history(tmp_path).records if run.key.purpose == "search"]
    assert len(searched) == 4 and all("d.csv" in run.inputs.read for run in searched)
    assert not list(controls.flags(history(tmp_path)))
    past = history(tmp_path)
    for run in past.runs("a") + past.runs("b"):
        run.inputs.read["d.csv"] = "another"
    assert [flag.kind for flag in controls.flags(past)] == ["search-inputs"]


def test_a_declared_input_is_held_unread(tmp_path):
    execute(workspace(tmp_path, files={"conf/a.yaml": "1"}, inputs=["conf"]), "a")
    past = history(tmp_path)
    assert past.lock.inputs == {"conf/": past.records[0].inputs.read["conf/"]}
    write(tmp_path, {"conf/b.yaml": "1"})
    assert reuse.changes(Workspace(tmp_path), past) == ["conf/ changed after the freeze."]


def test_a_comparison_is_watched_and_made_again_when_its_file_changes(tmp_path):
    files = {
        "c.py": "def compare(runs, ctx): ctx.result(n=len(open('d.csv').read()))",
        "d.csv": "1",
    }
    execute(workspace(tmp_path, files=files, compare="c:compare", study_results=["n"]))
    assert list(history(tmp_path).comparison().inputs.files) == ["c.py", "d.csv"]
    write(tmp_path, {"d.csv": "22"})
    assert due(tmp_path) == ["study"]


def test_another_sitecustomize_still_runs(tmp_path):
    files = {"sitecustomize.py": "import os; os.environ['MINE'] = 'ran'"}
    execute(workspace(tmp_path, "assert os.environ['MINE']", files), "a")
    assert history(tmp_path).records[0].status == "complete"
