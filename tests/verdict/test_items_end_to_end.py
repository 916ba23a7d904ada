"""An entry's items, and a comparison's values for each seed, from the run to the verdict."""

import json

import numpy as np
import pytest
from scipy import stats
from warmup_registry import WarmupRegistry

from prespec.context import BySeed, Context
from prespec.errors import BadInput

STUDY = """\
title: Does a hint help?
entry: quiz:run
compare: quiz:compare
config: {hint: 0}
factor: [hint]
arms: {plain: {}, hinted: {hint: 1}}
seeds: [0, 1]
results: [acc]
pair_results: [agreement]
predictions:
  P1: {p: 0.7, claim: significant(hinted.acc > plain.acc)}
  P2: {p: 0.7, claim: "significant(pair(plain, hinted).agreement > 0.1)"}
"""
QUIZ = """\
from prespec.context import BySeed

def run(config, ctx):
    for start in (0, 20):
        numbers = range(start, start + 20)
        right = [n % 4 <= config["hint"] for n in numbers]
        ctx.items("acc", [f"confidential question {n}" for n in numbers], right)

def compare(runs, ctx):
    ctx.pair("plain", "hinted", agreement=BySeed({0: 0.50, 1: 0.52}))
"""


def test_items_and_values_by_seed_reach_the_verdict_and_no_text_does(tmp_path):
    study = WarmupRegistry(tmp_path, STUDY)
    (tmp_path / "quiz.py").write_text(QUIZ)
    done = study.cli("run", "warmup")
    assert done.exit_code == 0, done.output
    printed = json.loads(study.cli("score", "warmup", "--json").stdout)
    assert printed["arms"] == {"plain": {"acc": 0.25}, "hinted": {"acc": 0.5}}
    for name, sample in {"P1": np.arange(40) % 4 == 1, "P2": [0.50, 0.52]}.items():
        expected = stats.ttest_1samp(np.array(sample, float), 0).confidence_interval()
        assert printed["predictions"][name]["outcome"] == "true"
        assert printed["predictions"][name]["comparisons"][0]["interval"] == pytest.approx(expected)
    assert [flag["kind"] for flag in printed["flags"]] == ["identical-seeds"]
    kept = [*study.folder.rglob("*.*"), *(tmp_path / "cards").rglob("*.*")]
    assert not any(b"confidential" in path.read_bytes() for path in kept)
    assert study.cli("verify").exit_code == 0
    next(study.folder.glob("items/*")).unlink()
    assert "is missing" in study.cli("verify").stderr


@pytest.mark.parametrize("values", [{}, {0: "text"}, {0: [1], 1: [1, 2]}, {"first": 1}])
def test_values_by_seed_that_have_no_mean_are_refused(tmp_path, values):
    with pytest.raises(BadInput, match="BySeed needs"):
        Context(tmp_path).result(x=BySeed(values))
