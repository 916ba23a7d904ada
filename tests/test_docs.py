"""The docs' own commands, run as typed against a wheel installed outside the checkout."""

import os
import re
import subprocess
import sys
import sysconfig
import venv

import pytest
from markdown_it import MarkdownIt
from toy_runs import PROJECT, call

from prespec.plan.study import json_schema

PAGES = [*PROJECT.glob("*.md"), *PROJECT.glob("docs/**/*.md")]


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    """A PATH whose prespec is the wheel's. Its dependencies are borrowed, to save minutes."""
    root = tmp_path_factory.mktemp("wheel")
    venv.create(root)
    (site,) = root.glob("lib/*/site-packages")
    (site / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    call(PROJECT, sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", root)
    install = ["-m", "pip", "install", "--no-deps", "--no-index", "--ignore-installed"]
    call(root, root / "bin/python", *install, *root.glob("*.whl"))
    assert str(site) in call(root, root / "bin/python", "-c", "import prespec; print(prespec)")
    return f"{root / 'bin'}{os.pathsep}{os.environ['PATH']}"


def follow(page, folder, path):
    """Write each titled block to its file, and run each `$` line. Returns the last folder."""
    for block in MarkdownIt().parse((PROJECT / page).read_text()):
        if title := re.search(r'title="(.+)"', block.info):
            (folder / title[1]).parent.mkdir(parents=True, exist_ok=True)
            (folder / title[1]).write_text(block.content)
        if block.info != "console":
            continue
        for step in re.split(r"^\$ ", block.content, flags=re.MULTILINE)[1:]:
            command, *expected = step.splitlines()
            if command.startswith("cd "):
                folder /= command.removeprefix("cd ")
                continue
            printed = call(folder, "bash", "-c", command, status=None if expected else 0, PATH=path)
            assert all(line in printed for line in expected), f"$ {command}\n{printed}"
    return folder


def test_the_tutorial_runs_as_written(tmp_path, path):
    folder = follow("docs/tutorial.md", tmp_path, path)
    assert "Try a second scaler" in (folder / "cards/scaling/default/RESULT.md").read_text()


def test_the_page_on_extending_runs_as_written(tmp_path, path):
    call(tmp_path, "prespec", "init", PATH=path)
    follow("docs/extending.md", tmp_path, path)
    assert "model-index" in (tmp_path / "cards/mine/default/backwards.md").read_text()


def test_init_in_a_repository_overwrites_nothing_and_its_studies_work(tmp_path, path):
    call(tmp_path, "git", "init", "-q")
    mine = {name: f"# my {name}\n" for name in (".gitignore", "MLproject", "README.md")}
    for name, text in mine.items():
        (tmp_path / name).write_text(text)
    (tmp_path / "data/metrics").mkdir(parents=True)
    assert "data/metrics exists" in call(tmp_path, "prespec", "init", status=2, PATH=path)
    (tmp_path / "data/metrics").rmdir()
    examples = [f"--example={study.parent.name}" for study in PROJECT.glob("registry/*/study.yaml")]
    assert "kept your MLproject" in call(tmp_path, "prespec", "init", *examples, PATH=path)
    assert {name: (tmp_path / name).read_text() for name in mine} == mine
    assert "mlflow.db" not in call(tmp_path, "git", "status", "--porcelain")
    assert call(tmp_path, "prespec", "status", PATH=path).count("not frozen") == 4

    call(tmp_path, "prespec", "new", "random", PATH=path)
    assert "exists already" in call(tmp_path, "prespec", "new", "random", status=2, PATH=path)
    assert "not a name" in call(tmp_path, "prespec", "new", "../out", status=2, PATH=path)
    call(tmp_path, "prespec", "run", "random", PATH=path)
    assert "(2 of 2 resolved)" in call(tmp_path, "prespec", "score", "random", PATH=path)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_to_a_file(page):
    inline = [
        each for block in MarkdownIt().parse(page.read_text()) for each in block.children or []
    ]
    targets = [each.attrs.get("href") or each.attrs.get("src") for each in inline]
    local = [target.partition("#")[0] for target in targets if target and "://" not in target]
    assert [target for target in local if not (page.parent / target).exists()] == []


def test_the_published_schema_is_current():
    assert (PROJECT / "registry/study.schema.json").read_text() == json_schema()


@pytest.mark.parametrize(
    "command", ["--help", "status", "score pooling --scale published", "verify"]
)
def test_reading_commands_import_no_study_and_no_heavy_library(command):
    line = [sys.executable, "-X", "importtime", "-m", "prespec", *command.split()]
    imports = subprocess.run(line, cwd=PROJECT, capture_output=True, text=True).stderr
    assert "prespec.errors" in imports
    assert not re.findall(r"\| +(torch|mlflow|dvc|prespec\.studies|prespec\.lab)$", imports, re.M)
