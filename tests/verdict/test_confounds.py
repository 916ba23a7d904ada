"""When runs that read different versions of a file can be compared, and what the controls say."""

from pathlib import Path

import pytest
from warmup_registry import WarmupRegistry

from prespec.plan.keys import STUDY_KEY
from prespec.plan.workspace import Workspace
from prespec.registry.formats import Code, Record, now
from prespec.registry.history import load_history
from prespec.registry.inputs import Inputs, differing
from prespec.verdict.confounds import confound
from prespec.verdict.controls import controls, flags, protocol, unwatched, watched

PROJECT = Workspace(Path(__file__).parents[2])
CODE = Code(digest="c", files={"warmup": "c"})


@pytest.fixture
def registry(tmp_path):
    registry = WarmupRegistry(tmp_path)
    registry.freeze()
    return registry


def reading(version, **more):
    return {"code": CODE, "inputs": Inputs(read={"warmup.py": "c", "d.csv": version}), **more}


def run_arms(registry, **versions):
    for arm, loss in (("cold", 3.0), ("short", 2.5), ("long", 2.0)):
        for seed in range(3):
            registry.run(arm, seed, loss, **reading(versions.get(arm, "new")))


def kinds(registry):
    return [flag.kind for flag in flags(registry.history)]


def held(registry):
    return {each.name: each.holds for each in controls(registry.history)}


def test_only_claims_that_compare_the_two_versions_are_unresolved(registry):
    run_arms(registry, short="old")
    assert registry.value("long.loss < cold.loss") is True
    assert registry.value("short.loss < cold.loss") is None
    assert registry.outcomes["P2"] == "unresolved"
    assert held(registry) == {"code": True, "inputs": False}
    (flag,) = flags(registry.history)
    assert flag.kind == "confounded" and "d.csv" in flag.text and "short seed 2" in flag.text


@pytest.mark.parametrize(
    ("version", "loss", "outcome"),
    [("new", 3.0, "true"), ("new", 3.0001, "unresolved"), ("third", 3.0, "unresolved")],
)
def test_identical_replications_on_the_new_version_clear_it(registry, version, loss, outcome):
    run_arms(registry, cold="old")
    for seed in range(3):
        assert registry.outcomes["P1"] == "unresolved"
        registry.run("cold", seed, loss, **reading(version))
    assert registry.outcomes["P1"] == outcome
    assert kinds(registry) == ([] if outcome == "true" else ["confounded"])


def test_an_amendment_accepts_the_named_versions_and_no_later_one(registry):
    run_arms(registry, cold="old", short="third")
    registry.amend(accepts={"d.csv": ["new", "old"]})
    assert registry.value("long.loss < cold.loss") is True
    assert registry.value("short.loss < cold.loss") is None
    assert kinds(registry) == ["confounded", "accepted-change"]


def test_leaving_a_file_out_after_the_runs_is_a_flag(registry):
    run_arms(registry, cold="old")
    registry.edit("seeds:", "not_inputs: ['*.csv']\nseeds:")
    registry.amend()
    assert registry.outcomes["P1"] == "true" and kinds(registry) == ["accepted-change"]


def test_a_comparison_stands_for_the_runs_that_it_read(registry):
    old, new = registry.run("cold", 0, **reading("old")), registry.run("long", 0, **reading("new"))
    fields = {"lock": old.lock, "key": STUDY_KEY, "started": now(), **reading("new")}
    of_both, of_old = Record(reads=[old.id, new.id], **fields), Record(reads=[old.id], **fields)
    assert "d.csv" in confound(registry.history, [of_both])
    assert confound(registry.history, [of_old]) == ""
    assert "d.csv" in confound(registry.history, [of_old, old])


def test_unwatched_records_are_compared_on_what_they_list(registry):
    def listing(**files):
        return Code(digest=str(files), files={k.replace("_", "."): v for k, v in files.items()})

    first = registry.run("cold", 0, code=listing(train="1", prespec_context="1", prespec_lab="1"))
    upgraded = registry.run("cold", 1, code=listing(train="1", prespec_context="2"))
    edited = registry.run("cold", 2, code=listing(train="1", prespec_lab="2"))
    today = registry.run("long", 0, **reading("x", code=listing(**{"tools/train": "2"})))
    assert differing(first, upgraded) == []
    assert differing(first, edited) == ["prespec.lab"]
    assert differing(first, today) == ["train"]


def test_nothing_is_said_to_hold_that_nobody_looked_at(registry):
    registry.run("cold", 0, **reading("new"))
    assert held(registry) == {"code": True, "inputs": True}
    registry.run("cold", 1, code=CODE)
    assert held(registry) == {"code": True}
    assert "1 of the 2 runs" in watched(registry.history)[0]
    registry.run("cold", 2)
    assert held(registry) == {}
    imported, listing, _ = unwatched(registry.history)
    assert "1 imported run" in imported and "1 run opened were not watched" in listing


def test_other_data_confounds_and_other_libraries_or_hardware_are_flags(tmp_path):
    registry = WarmupRegistry(tmp_path)
    registry.freeze(lambda: {"pools/text": "frozen"})
    same = {
        "libraries": {"prespec": "1"},
        "hardware": {"cpu": "a"},
        "data": {"pools/text": "frozen"},
    }
    runs = [registry.run("cold", seed, **reading("new", **same)) for seed in (0, 1)]
    assert all(held(registry).values()) and len(held(registry)) == 5
    other = same | {"libraries": {"prespec": "2"}, "hardware": {"cpu": "b"}}
    runs.append(registry.run("cold", 2, **reading("new", **other)))
    assert kinds(registry) == ["library", "hardware"] and not confound(registry.history, runs)
    runs.append(registry.run("long", 0, **reading("new", data={"pools/text": "x"})))
    assert kinds(registry) == ["confounded", "data", "library", "hardware"]
    assert "pools/text" in confound(registry.history, runs)
    shared, unshared = protocol(registry.plan)
    assert (shared, list(unshared)) == ({"lr": 0.001}, ["warmup_steps"])


@pytest.mark.parametrize(("study", "scale"), PROJECT.frozen())
def test_no_recorded_study_is_confounded(study, scale):
    history = load_history(PROJECT, study, scale)
    runs = [run for arm in history.plan.arms for run in history.runs(arm)]
    assert confound(history, [*runs, *history.about_study()]) == ""
