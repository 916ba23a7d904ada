"""Models that load: exports and MLflow model versions of really trained arms."""

import json
import os
import shutil
import signal
import socket
import sqlite3
import subprocess
import sys
import time
import urllib.error
import urllib.request
from contextlib import closing
from pathlib import Path

import mlflow
import pytest
from click.testing import CliRunner
from markdown_it import MarkdownIt
from mlflow import MlflowClient

from prespec.cli.main import main
from prespec.plan.workspace import Workspace
from prespec.registry.history import load_history
from prespec.tracking import models
from prespec.tracking.mirror import Experiment

STUDY = """
title: Three small models
entry: tiny:run
config:
  pool: notes
  stream: blocks
  model: {type: "prespec.lab.models.gpt:GPT", context: 8, width: 8, layers: 1, heads: 2}
streams: {blocks: {block: 8}}
factor: [model]
arms:
  gpt: {}
  own: {model: {type: "mine.net:Net"}}
  coder: {model: {type: "prespec.lab.models.autoencoder:Autoencoder", width: 8, code_size: 4}}
results: [parameters]
"""
ENTRY = """
import os
from prespec.lab.training.language import LanguageTask
from prespec.lab.training.loop import train
from prespec.lab.training.saving import build_model, save_model
from prespec.lab.training.settings import TrainSettings

def run(config, ctx):
    task = LanguageTask(ctx.pool, ctx.stream, 4)
    model = build_model(config["model"], {}, task.vocab_size, int(os.environ.get("DRIFT", 0)))
    kind = "autoencoder" if ctx.arm == "coder" else "language-model"
    if kind == "language-model":
        train(model, task, TrainSettings.parse({"batch": 8, "lr": 0.02, "tokens": 512}), ctx)
    save_model(model, config["model"], task.vocab_size, ctx, task=kind, validation=task.validation)
"""
NET = """
from torch import nn
from .sizes import WIDTH

class Net(nn.Sequential):
    def __init__(self, vocab_size):
        super().__init__(nn.Embedding(vocab_size, WIDTH), nn.Linear(WIDTH, vocab_size))
"""
FILES = {
    "registry/tiny/study.yaml": STUDY,
    "params.yaml": "jobs: 1\npools: {notes: {corpus: notes, vocab_size: 280, validation: 0.2}}\n",
    "tiny.py": ENTRY,
    "mine/__init__.py": "",
    "mine/net.py": NET,
    "mine/sizes.py": "WIDTH = 6\n",
    "mine/unused.py": "",
} | {
    f"notes/{n}.txt": " ".join(f"The river carries {n * i} stones home." for i in range(30))
    for n in range(1, 11)
}
# Prints whether the snippet still runs without each file. Forking imports torch only once.
DROP_EACH = """
import os, pathlib, sys, torch
for file in pathlib.Path("code").rglob("[!_]*.py"):
    hidden = file.rename(file.with_suffix(".hidden"))
    if not os.fork():
        try:
            exec(sys.argv[1])
        except Exception as error:
            os._exit(3 if "module" in str(error) else 1)
        os._exit(0)
    print(file, os.waitstatus_to_exitcode(os.wait()[1]), flush=True)
    hidden.rename(file)
"""


def call(folder, *command, **environment):
    environment = os.environ | environment
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    root = tmp_path_factory.mktemp("trained")
    for name, text in FILES.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for command in (["init"], ["add", "."], ["commit", "-m", "Start"]):
        call(root, *git, *command)
    script = (
        "import sys; from prespec.cli.main import main\n"
        "main(['run', 'tiny'], standalone_mode=False)\n"
        "assert 'mlflow' not in sys.modules and 'torch' not in sys.modules"
    )
    assert "Warning" not in call(root, sys.executable, "-c", script)
    return root


@pytest.fixture
def workspace(trained, tmp_path, monkeypatch):
    """A copy that a test may damage, without MLflow's store."""
    root = tmp_path / "workspace"
    shutil.copytree(trained, root, ignore=shutil.ignore_patterns("mlflow.db*", "mlruns"))
    monkeypatch.chdir(root)
    return root


@pytest.fixture(scope="module")
def without_prespec(tmp_path_factory):
    """Runs Python with every library of this environment but prespec."""
    libraries = tmp_path_factory.mktemp("libraries")
    for path in Path(mlflow.__file__).parents[1].iterdir():
        if "prespec" not in path.name:
            (libraries / path.name).symlink_to(path)

    def python(folder, script, *arguments, **environment):
        absent = "from importlib.util import find_spec; assert not find_spec('prespec')\n"
        command = [sys.executable, "-S", "-B", "-c", absent + script, *arguments]
        return call(folder, *command, PYTHONPATH=str(libraries), **environment)

    return python


def export(*arguments):
    return CliRunner().invoke(main, ["export", *map(str, arguments)])


def snippet(folder):
    blocks = MarkdownIt().parse((folder / "README.md").read_text())
    return next(block.content for block in blocks if block.info == "python")


def history(root):
    return load_history(Workspace(root), "tiny", "default")


def store(root):
    return MlflowClient(f"sqlite:///{root}/mlflow.db", f"sqlite:///{root}/mlflow.db")


@pytest.mark.parametrize("arm", ["gpt", "own"])
def test_without_prespec_the_cards_snippet_gives_the_recorded_perplexity(
    workspace, tmp_path, without_prespec, arm
):
    out = tmp_path / "out"
    assert export(f"tiny/{arm}", out).exit_code == 0
    recorded = history(workspace).evidence(history(workspace).counted(arm, 0)).curves["val_ppl"]
    printed = without_prespec(out, snippet(out)).splitlines()[0]
    assert float(printed) == pytest.approx(recorded[-1][1], rel=1e-5)


def test_the_snippet_needs_every_file_of_the_code(workspace, tmp_path, without_prespec):
    out = tmp_path / "out"
    assert export("tiny/own", out).exit_code == 0
    assert sorted(without_prespec(out, DROP_EACH, snippet(out)).splitlines()) == [
        "code/mine/net.py 3",
        "code/mine/sizes.py 3",
        "code/prespec/lab/models/loading.py 3",
        "code/prespec/lab/models/text.py 3",
    ]


def test_export_overwrites_nothing(workspace, tmp_path):
    (tmp_path / "README.md").write_text("mine")
    for taken in (tmp_path, tmp_path / "README.md"):
        assert export("tiny/gpt", taken).exit_code == 2
    assert (tmp_path / "README.md").read_text() == "mine"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(["tiny"], "name an arm"), (["tiny/gtp"], "'gpt'?"), (["tiny/gpt", "--seed=4"], "seed 4")],
)
def test_a_wrong_target_is_bad_input(workspace, arguments, cause):
    result = export(*arguments, "out")
    assert result.exit_code == 2 and cause in result.stderr and not Path("out").exists()


def test_edited_code_is_exported_as_the_run_had_it_or_else_flagged(workspace):
    Path("mine/sizes.py").write_text("WIDTH = 7\n")
    assert export("tiny/own", "old").stderr == ""
    assert Path("old/code/mine/sizes.py").read_text() == "WIDTH = 6\n"
    shutil.rmtree(".git")
    assert "mine.sizes changed after the run" in export("tiny/own", "new").stderr
    assert "changed after the run" in Path("new/README.md").read_text()
    Path("mine/net.py").unlink()
    result = export("tiny/own", "none")
    assert result.exit_code == 1 and "'mine.net'" in result.stderr and not Path("none").exists()


def test_altered_weights_are_refused_and_a_replication_stands_in_under_its_own_name(workspace):
    (weights,) = workspace.glob("data/runs/tiny/default/own/*/*/model.safetensors")
    counted = weights.read_bytes()
    weights.write_bytes(counted[:-1] + bytes([counted[-1] ^ 1]))
    result = export("tiny/own", "out")
    assert result.exit_code == 1 and "recorded hashes" in result.stderr

    call(workspace, "prespec", "run", "tiny/own", DRIFT="1")
    assert "replication" in export("tiny/own", "out").stderr
    assert "replication" in Path("out/README.md").read_text()
    assert Path("out/model.safetensors").read_bytes() != counted
    client, name = store(workspace), "tiny.default.own"
    stand_in = client.get_model_version_by_alias(name, "seed-0")
    assert stand_in.tags["prespec.weights"] == "replication"

    weights.write_bytes(counted)
    now = history(workspace)
    experiment = Experiment(client, Workspace(workspace), "tiny", "default", "")
    for record in [r for r in now.records if r.arm == "own"] * 2:
        models.register(experiment, record, stand_in.run_id)
    assert len(client.search_model_versions(f"name = '{name}'")) == 2
    assert client.get_model_version_by_alias(name, "seed-0").tags["prespec.weights"] == "counted"


def test_a_version_cites_its_card_lock_and_run_and_a_rerun_adds_none(trained):
    assert "Warning" not in call(trained, "prespec", "reproduce", "tiny/gpt")
    client, record = store(trained), history(trained).counted("gpt", 0)
    (version,) = client.search_model_versions("name = 'tiny.default.gpt'")
    assert client.get_run(version.run_id).data.tags["prespec.record"] == record.id
    assert version.tags["prespec.record"] == f"registry/tiny/default/{record.path}"
    assert json.loads((trained / version.tags["prespec.lock"]).read_text())["digest"] == record.lock
    description = client.get_registered_model(version.name).description
    card = (trained / "cards/tiny/default/gpt.md").read_text()
    assert {line for line in card.splitlines() if line.startswith("#")} < {*description.split("\n")}
    assert "](" in card and "](" not in description and "model-index" not in description
    own = client.get_model_version_by_alias("tiny.default.own", "seed-0")
    required = (Path(own.source) / "requirements.txt").read_text().split()
    names = {line.partition("==")[0] for line in required}
    assert names == {"mlflow", "safetensors", "tokenizers", "torch"}
    assert not any("+" in line for line in required)


def test_a_store_that_limits_descriptions_gets_the_start_of_the_card(trained, workspace):
    shutil.copy(trained / "mlflow.db", workspace)
    with closing(sqlite3.connect("mlflow.db")) as database:
        database.execute(
            "CREATE TRIGGER varchar BEFORE UPDATE ON registered_models "
            "WHEN length(NEW.description) > 5000 BEGIN SELECT raise(ABORT, 'too long'); END"
        )
    Path("cards/tiny/default/gpt.md").write_text("word " * 2000)
    models.describe(store(workspace), Workspace(workspace), "tiny", "default")
    assert len(store(workspace).get_registered_model("tiny.default.gpt").description) == 5000


def test_without_prespec_mlflow_loads_each_kind_for_text_of_any_length(trained, without_prespec):
    script = """
import mlflow
for arm in ("gpt", "own", "coder"):
    model = mlflow.pyfunc.load_model(f"models:/tiny.default.{arm}@seed-0")
    print(model.predict(["", "The river carries stones. " * 40]).to_json(orient="records"))
"""
    uri = f"sqlite:///{trained}/mlflow.db"
    printed = without_prespec(trained, script, MLFLOW_TRACKING_URI=uri).splitlines()
    *language, coder = (json.loads(line) for line in printed if line.startswith("[{"))
    assert len(language) == 2
    for empty, long in language:
        assert (empty["tokens"], empty["perplexity"]) == (0, None)
        assert long["tokens"] > 150 and long["perplexity"] > 1 and long["continuation"]
    assert coder[0] == {"codes": [], "reconstruction": ""}
    assert [len(code) for code in coder[1]["codes"]] == [4] * 40


def test_mlflow_serves_a_version(trained):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def post(**body):
        url, headers = f"http://127.0.0.1:{port}/invocations", {"Content-Type": "application/json"}
        with opener.open(urllib.request.Request(url, json.dumps(body).encode(), headers)) as reply:
            return json.load(reply)["predictions"]

    command = (
        f"mlflow models serve -m models:/tiny.default.gpt@seed-0 --env-manager local -p {port}"
    )
    server = subprocess.Popen(command.split(), cwd=trained, start_new_session=True)
    try:
        deadline, rows = time.monotonic() + 240, None
        while rows is None:
            assert server.poll() is None and time.monotonic() < deadline
            try:
                rows = post(inputs=["", "The river. " * 50], params={"tokens": 3})
            except urllib.error.HTTPError:
                raise
            except OSError:
                time.sleep(0.2)
        assert rows[0]["perplexity"] is None and rows[1]["tokens"] > 100 and rows[1]["continuation"]
        with pytest.raises(urllib.error.HTTPError, match="400"):
            post(inputs=["The river"], params={"tokens": 10**9})
    finally:
        os.killpg(server.pid, signal.SIGKILL)
        server.wait()


def test_an_installed_prespec_neither_shadows_a_models_code_nor_is_shadowed(workspace, trained):
    assert export("tiny/gpt", "out").exit_code == 0
    script = f"""
{snippet(Path("out"))}
print(sys.modules["prespec.lab.models.text"].__file__)
for name in [name for name in sys.modules if name.startswith("prespec")]:
    del sys.modules[name]
sys.path.remove("code")

import mlflow, prespec.lab.models.text as installed
version = mlflow.pyfunc.load_model("models:/tiny.default.gpt@seed-0")
version.predict(["The river"])
print(version.unwrap_python_model().model.score.__code__.co_filename)
import prespec.api
assert sys.modules["prespec.lab.models.text"] is installed
"""
    uri = f"sqlite:///{trained}/mlflow.db"
    printed = call(workspace / "out", sys.executable, "-c", script, MLFLOW_TRACKING_URI=uri)
    assert printed.count("code/prespec/lab/models/text.py") == 2
