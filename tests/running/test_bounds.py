"""What enters git is bounded and faithful, and the whole stays with the run's files."""

import csv
import json
import math
import random

import pytest
from toy_runs import execute, history, toy_workspace

from prespec.plan.workspace import Workspace
from prespec.running import thinning
from prespec.running.files import MOST_FILES, find_files, listed_files
from prespec.running.journal import Curve

TOKEN = "made-up-token-0123456789"
LAST = {
    "long": (
        "for n in range(20_000): ctx.log(n, long=99 if n == 12_345 else 1 / (1 + n))\n"
        "ctx.table('t', ({'n': n, 'kind': n % 4} for n in range(20_000)))\n"
        "ctx.table('small', [{'n': 1}])"
    ),
    "loud": (
        "import os; print('caf\\u00e9', end=' ')\n"
        "print(f'0.1234, {os.environ[\"MY_TOKEN\"]} ' * 30_000, end='')\n"
        "raise RuntimeError('so long ' * 100_000 + 'the end')"
    ),
    "many": "for n in range(1200): (ctx.dir / f'f{n}').write_text(str(n) * 30)",
}


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    arms = {arm: {"last": last} for arm, last in LAST.items()}
    root = toy_workspace(tmp_path_factory.mktemp("bounds"), arms=arms)
    with pytest.MonkeyPatch.context() as patch:
        ascii_locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
        for name, value in (ascii_locale | {"MY_TOKEN": TOKEN}).items():
            patch.setenv(name, value)
        execute(root)
    return root


def sealed(root, arm):
    past = history(root)
    record = next(record for record in past.records if record.arm == arm)
    return record, past.evidence(record), find_files(Workspace(root), past, record)


def test_a_long_curve_keeps_its_ends_and_its_spike_and_the_whole_is_a_file(root):
    _, evidence, folder = sealed(root, "long")
    assert evidence.thinned == {"curves": {"long": 20_000}, "tables": {"t": 20_000}}
    points = evidence.curves["long"]
    assert len(points) <= thinning.MOST_POINTS and len(evidence.curves["loss"]) == 30
    assert {(0, 1), (12_345, 99), (19_999, 1 / 20_000)} <= set(points)
    with (folder / thinning.WHOLE_CURVES).open() as file:
        whole = [(int(s), float(v)) for name, s, v in csv.reader(file) if name == "long"]
    assert len(whole) == 20_000 and set(points) <= set(whole)


def test_a_long_table_keeps_a_fair_sample_in_order_and_the_whole_is_a_file(root):
    _, evidence, folder = sealed(root, "long")
    rows = evidence.tables["t"]
    assert len(rows) == thinning.MOST_ROWS and rows == sorted(rows, key=lambda row: row["n"])
    assert sum(row["kind"] == 0 for row in rows) / len(rows) == pytest.approx(0.25, abs=0.02)
    assert evidence.tables["small"] == [{"n": 1}]
    lines = (folder / thinning.WHOLE_TABLES).read_text().splitlines()
    assert [json.loads(line)["row"]["n"] for line in lines] == list(range(20_000))


def test_a_long_line_is_cut_in_the_record_and_whole_and_masked_in_the_log(root):
    record, evidence, _ = sealed(root, "loud")
    assert len(record.reason) < 2100 and "the end" in record.reason
    assert len(evidence.log) < 10_000 and "café 0.1234" in evidence.log
    log = (root / f".prespec/logs/{record.attempt}.log").read_text(encoding="utf-8")
    assert log.count("0.1234, ***") == 30_000 and TOKEN[:8] not in log


def test_of_many_files_the_record_lists_some_and_still_vouches_for_all(root):
    record, _, folder = sealed(root, "many")
    assert len(record.files) == MOST_FILES + 1 and "weights.txt" in record.files
    everything = listed_files(folder, record.files)
    assert everything.keys() == {path.name for path in folder.iterdir()} and len(everything) == 1202
    (folder / min(everything.keys() - record.files.keys())).write_text("edited")
    assert find_files(Workspace(root), history(root), record) is None


@pytest.mark.parametrize("seed", range(5))
def test_any_curves_keep_their_extremes_within_the_bound(tmp_path, monkeypatch, seed):
    monkeypatch.setattr(thinning, "POINTS_IN_ALL", 400)
    rng, curves, expected = random.Random(seed), {}, {}
    for name in map(str, range(rng.randint(1, 30))):
        curves[name], expected[name] = Curve(), {}
        for step in rng.choices(range(500), k=rng.randint(1, 600)):  # in any order, and repeated
            expected[name][step] = rng.gauss(0, 1)
            curves[name].add(step, expected[name][step])
    curves["0"].add(250.5, math.nan)
    kept, _ = thinning.thin_curves(curves, [], tmp_path)
    assert sum(map(len, kept.values())) <= 400
    assert math.isnan(dict(kept["0"])[250.5])
    for name, whole in expected.items():
        points = {step: value for step, value in kept[name] if step != 250.5}
        assert points.items() <= whole.items()
        assert {min(whole.values()), max(whole.values())} <= set(points.values())


def test_wide_rows_and_huge_cells_stay_within_the_bound():
    tables = {"wide": [{"text": "word " * 300}] * 4000, "cell": [{"text": "word " * 10**6}]}
    kept, thinned = thinning.thin_tables(tables)
    assert thinned == {"wide": 4000, "cell": 1} and len(kept["cell"]) == 1
    assert 0.9 < len(json.dumps(kept)) / thinning.TABLE_BYTES_IN_ALL < 1.01
