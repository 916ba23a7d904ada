import csv
import io
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from warmup_registry import STUDY, WarmupRegistry

from prespec.importing import cells

ROWS = [
    {"arm": arm, "seed": seed, "loss": loss + seed / 8, "tokens": 12000}
    for arm, loss in [("cold", 3.25), ("short", 2.5), ("long", 2.0)]
    for seed in range(3)
]
WIDER = """\
study_results: [spread]
pair_results: [cka]
ablations: {warmup: {arm: long, result: loss, without: cold}}
scales: {laptop: {}, published: {source: A paper}}
"""


def saved(delimiter=",", **options):
    out = io.StringIO()
    writer = csv.writer(out, delimiter=delimiter, lineterminator="\n", **options)
    writer.writerows([ROWS[0], *(row.values() for row in ROWS)])
    return out.getvalue()


CLEAN = saved()
GERMAN = saved(";").replace(".", ",")


@pytest.fixture
def registry(tmp_path):
    return WarmupRegistry(tmp_path)


def imported(registry, text, *options, name="table.csv"):
    (registry.root / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return registry.cli("import", "warmup", name, *options)


TABLES = {
    "clean.csv": CLEAN,
    "tabs.tsv": saved("\t"),
    "quoted.csv": saved(quoting=csv.QUOTE_ALL),
    "excel.csv": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "german.csv": "sep=;\n" + GERMAN.replace("12000", "12.000"),
    "thousands.csv": CLEAN.replace("12000", '"12,000"'),
    "title.csv": "Results, by arm and seed,,\n,,,\n\n" + CLEAN.replace("\nlong", "\n,,,\nlong"),
    "spaces.csv": CLEAN.replace(",", " , ").replace("\n", ",\n"),
    "case.csv": CLEAN.replace("arm,seed,loss,tokens", "Arm,SEED,Loss, Tokens"),
    "pandas.csv": "".join(f"{i or ''},{line}\n" for i, line in enumerate(CLEAN.splitlines())),
    "pipes.txt": "".join(
        f"|{line}|\n" for line in saved("|").replace("\n", "\n---|---\n", 1).split()
    ),
    "lines.txt": "\n".join(map(json.dumps, ROWS)),
    "columns.json": json.dumps({key: dict(enumerate(row[key] for row in ROWS)) for key in ROWS[0]}),
    "list.json": json.dumps(ROWS, indent=1),
    "lines.jsonl": "\n\n".join(map(json.dumps, ROWS)),
}


@pytest.mark.parametrize("name", TABLES)
def test_a_table_gives_the_same_records_however_it_was_saved(registry, name):
    result = imported(registry, TABLES[name], name=name)
    assert result.exit_code == 0, result.output
    records = registry.history.records
    assert [{"arm": r.arm, "seed": r.seed, **r.results} for r in records] == ROWS
    assert {(record.kind, record.source) for record in records} == {("reported", name)}
    assert registry.outcomes == {"P1": "true", "P2": "false"}


REFUSED = [
    (CLEAN + "lnog,0,1,1", "line 11: unknown arm 'lnog'. Did you mean 'long'?"),
    ("Title\n\n" + CLEAN + "cold,1.0,1,1", "line 13: it repeats the arm and seed of line 5"),
    (CLEAN + ",0,1,1", "line 11: its arm is empty"),
    (CLEAN + "cold,7,1,1", "line 11: cold has no seed '7'"),
    (CLEAN + "cold,,1,1", "line 11: give this row a seed"),
    (CLEAN + "cold:hot,,1,1", "line 11: unknown arm 'hot'"),
    (CLEAN.replace("2.625", "2,625"), "line 6: '12000' is under no heading"),
    (CLEAN.replace("2.625", '"2,62"'), "line 6: '2,62' has a decimal comma, but '3.25' on line 2"),
    (CLEAN.replace("2.625", '"2.625'), "line 6: unexpected end of data"),
    (CLEAN.replace("2.625", "26%"), "line 6: loss: expected a plain number"),
    (CLEAN.replace("2.625", "2.6 ± 0.1"), "line 6: loss: expected a plain number"),
    (CLEAN.replace("2.625", "#DIV/0!"), "line 6: loss: expected a plain number"),
    (CLEAN.replace("2.625", "crashed"), "line 6: loss mixes numbers and text"),
    (CLEAN.replace("tokens", "Loss"), "the columns 'loss' and 'Loss' could each be loss"),
    (CLEAN.replace("tokens", "tokns"), "no column is 'tokens', but 'tokns' may be"),
    (CLEAN.replace("arm", "model"), "If 'model' says which, add `--arm-key 'model'`"),
    (CLEAN.encode("utf-16"), "--encoding utf-16"),
    ("arm;loss;tokens\ncold;3;1.200", "line 2: in '1.200' the '.' may mark decimals or thousands"),
    ("arm,accuracy\ncold,1", "no column is a result"),
    ("arm,loss\ncold,", "Every result cell is empty"),
    ("", "has no rows"),
]


@pytest.mark.parametrize(("text", "message"), REFUSED, ids=[row[1] for row in REFUSED])
def test_one_bad_row_refuses_the_table_and_leaves_not_even_a_lock(registry, text, message):
    result = imported(registry, text)
    assert result.exit_code == 2 and message in result.output
    assert not registry.folder.exists()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"arm": "cold", "loss": 1}\n{"arm": "hot"}', "line 2: unknown arm"),
        ('[\n{"arm": "cold", "loss": 1, "loss": 2}]', "line 2, item 1: the key 'loss' appears"),
        ('[{"arm": "cold", "loss": 1},', "not closed"),
        ('{"arm": "cold", "loss": ["a"]}', "loss: expected a number"),
        ("[1, 2]", "item 1: expected an object such as"),
        ("\n{'arm': 1}", "line 2: this is not JSON"),
    ],
)
def test_bad_json_is_refused_by_line(registry, text, message):
    result = imported(registry, text, name="table.json")
    assert result.exit_code == 2 and message in result.output


def test_options_settle_what_a_file_leaves_open_and_a_dry_run_writes_nothing(registry):
    text = "arm;loss;tokens;noté\ncold;3;1.200;café".encode("cp1252")
    result = imported(registry, text, "--encoding", "cp1252", "--decimal", ",", "--dry-run")
    assert "tokens = 1200" in result.output and "'noté'" in result.output
    assert not registry.folder.exists()


def test_an_empty_cell_is_missing_and_can_be_filled_later(registry):
    result = imported(registry, CLEAN.replace("3.25,", ","))
    assert "cold seed 0: it lacks loss" in result.output
    assert registry.outcomes["P1"] == "unresolved"
    assert "Imported 1 reported record " in imported(registry, CLEAN).output
    assert registry.value("cold.loss") == 3.375


def test_a_counted_figure_changes_only_after_an_amendment(registry):
    imported(registry, CLEAN)
    assert "9 already there" in imported(registry, GERMAN.replace("000", "000,0")).output
    corrected = CLEAN.replace("3.25,", "0.25,")
    result = imported(registry, corrected)
    assert result.exit_code == 2 and "--supersede cold/0" in result.output
    assert len(registry.history.records) == 9
    registry.amend(supersede=["cold/0"])
    assert imported(registry, corrected).exit_code == 0
    assert registry.value("cold.loss") == 2.375


def test_a_changed_plan_takes_no_import(registry):
    registry.freeze()
    registry.edit("p: 0.7", "p: 0.9")
    assert "has changed since it was frozen" in imported(registry, CLEAN).output


def test_a_published_table_holds_arms_ablations_pairs_and_the_study(tmp_path):
    registry = WarmupRegistry(tmp_path, STUDY + WIDER)
    registry.folder = registry.folder.with_name("published")
    table = (
        "arm,ablation,loss,spread,cka\ncold,,3,,\nshort,,nan,,\nlong,warmup,9,,\nlong,,2,,\n"
        '*,,,0.5,\ncold : long,,,,"[0.1, 0.2]"\n'
    )
    name = "registry/warmup/published.csv"
    assert "at scale published" in imported(registry, table, name=name).output
    records = [json.loads(path.read_text()) for path in sorted(registry.folder.glob("runs/*"))]
    assert {(record["status"], record["source"]) for record in records} == {("complete", "A paper")}
    _, long, short, study = records
    assert (long["results"], long["ablated"]) == ({"loss": 2}, {"warmup": {"loss": 9}})
    assert (short["results"], short["missing"]) == ({"loss": None}, ["tokens"])
    assert study["results"] == {"spread": 0.5}
    assert study["pairs"] == {"cold:long": {"cka": [0.1, 0.2]}}
    result = imported(registry, table.replace("0.5", "0.6"), name=name)
    assert "spread of * is already recorded as 0.5" in result.output


@settings(derandomize=True, deadline=None)
@given(st.floats(-1e308, 1e308), st.integers(-(10**15), 10**15))
def test_numbers_survive_either_decimal_mark(real, whole):
    for mark, group in [".,", ",.", ",\u00a0", ".'"]:
        assert cells.value(repr(real).replace(".", mark), mark) == real
        assert cells.value(f"{whole:,}".replace(",", group), mark) == whole
