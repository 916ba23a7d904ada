"""The study file against the source: its table when imported, and its figures when measured."""

import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

from prespec.cli.main import main
from prespec.context import JOURNAL, Context
from prespec.plan.workspace import Workspace
from prespec.running.journal import Journal
from prespec.studies.pooling.toy import run

ROOT = Path(__file__).parents[3]
PUBLISHED = ROOT / "registry/pooling/published.csv"
AUCS = ["before", "adjacent", "firsthalf"]
ROBUST = {
    "static": AUCS,
    "ctx_content": AUCS,
    "ctx_symm": ["before", "firsthalf"],
    "contextual": ["before", "firsthalf", "cross_pair"],
    "poscontrol": [*AUCS, "cross_pair"],
}


def test_the_published_table_scores_0_121_with_half_credit_and_0_191_without(tmp_path, monkeypatch):
    (tmp_path / "registry/pooling").mkdir(parents=True)
    for file in (PUBLISHED, PUBLISHED.with_name("study.yaml")):
        shutil.copy(file, tmp_path / "registry/pooling")
    monkeypatch.chdir(tmp_path)
    imported = CliRunner().invoke(main, ["import", "pooling", "registry/pooling/published.csv"])
    assert imported.exit_code == 0, imported.output
    scored = CliRunner().invoke(main, ["score", "pooling", "--scale", "published", "--json"])
    verdict = json.loads(scored.stdout)
    outcomes = [prediction["outcome"] for prediction in verdict["predictions"].values()]
    assert outcomes == ["true", "true", "false", "true", "partial"]
    assert verdict["gates"] == dict.fromkeys(["G1", "G2", "G3", "G4"], "pass")
    assert round(verdict["mean_brier"], 3) == 0.121
    assert round(verdict["strict_brier"], 3) == 0.191


@pytest.mark.parametrize("arm", ROBUST)
def test_robust_figures_land_within_0_05_of_the_published_ones(tmp_path, arm):
    planned = Workspace(ROOT).study("pooling", "laptop").plan.arms[arm]
    sweeps = {"heads": [], "mu": [], "weak_mu": 0}  # the robust figures need none
    config = planned.config | {"encoder": planned.config["encoder"] | {"sweeps": sweeps}}
    runs = []
    for seed in planned.seeds:
        run(config, Context(tmp_path / str(seed), seed=seed))
        journal = Journal(tmp_path / str(seed) / JOURNAL)
        journal.read()
        runs.append(journal.results)
    rows = csv.DictReader(PUBLISHED.read_text().splitlines())
    published = next(row for row in rows if row["arm"] == arm)
    for name in ROBUST[arm]:
        measured = np.mean([results[name] for results in runs])
        assert measured == pytest.approx(float(published[name]), abs=0.05), name
