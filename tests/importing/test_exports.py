"""Exports in the layouts that trackers give them. In each, a ends at 2.5 and b at 2.0."""

import json
from datetime import UTC, datetime, timedelta

import pytest
import xlsxwriter

from prespec.registry.items import read_items
from prespec.verdict.flags import flags

A, B = "a" * 32, "b" * 32
EXPORTS = {
    "wandb.csv": (
        '"Name","State","Notes","User","Tags","Created","Runtime","Sweep","lr","_step","loss"\n'
        '"warm-dew-2","finished","-","kim","","2020-05-02T10:00:00.000Z","61","","0.2","9","2"\n'
        '"icy-sun-1","finished","-","kim","","2020-05-01T10:00:00.000Z","60","","0.1","9","2.5"\n'
    ),
    "wandb-chart.csv": (
        '"Step","a - loss","a - loss__MIN","a - loss__MAX","b - loss","b - loss__MIN"\n'
        '"0","3","3","3","2.9","2.9"\n"1","2.5","2.5","2.5","2","2"\n'
    ),
    "mlflow-ui.csv": (
        "Start Time,Duration,Run ID,Name,Source Type,Source Name,User,Status,lr,loss\n"
        f"2020-05-01 10:00:00,1.2s,{A},sly-owl-7,LOCAL,/home/kim/t.py,kim,FINISHED,0.1,2.5\n"
        f"2020-05-01 10:00:00,1.3s,{B},shy-elk-9,LOCAL,/home/kim/t.py,kim,FINISHED,2e-1,2.0\n"
    ),
    "mlflow-chart.csv": (
        "Run,Run ID,metric,step,timestamp,value\n"
        f"a,{A},loss,0,1588327200000,3\na,{A},loss,1,1588327201000,2.5\n"
        f"b,{B},loss,1,1588327203000,2.0\nb,{B},acc,1,1588327203000,0.9\n"
    ),
    "search-runs.csv": (
        ",run_id,status,metrics.loss,metrics.lr,params.loss,params.lr,tags.mlflow.parentRunId\n"
        f"0,{A},FINISHED,2.5,0,mse,0.1,\n1,{B},FINISHED,2.0,0,mse,0.2,\n2,c,FINISHED,9,0,mse,0.2,{B}"
    ),
    "dvc.csv": (
        "Experiment,rev,typ,Created,parent,metrics.json:loss,params.yaml:train.lr\n"
        ",workspace,baseline,,,7,0.2\nmain,1a2b3c4,baseline,2020-05-01T09:00:00,,8,0.1\n"
        "soft-pine,1234e56,branch_commit,2020-05-01T10:00:00,,2.5,0.1\n"
        "dark-reed,0000001,branch_base,2020-05-01T10:00:00,,2.0,0.2\n"
    ),
    "optuna.csv": (
        ",number,value,datetime_start,duration,params_lr,state\n"
        "0,0,0.1,2020-05-01 10:00:00.1,0 days 00:00:01,0.1,PRUNED\n"
        "1,1,2.5,2020-05-01 10:00:01.1,0 days 00:00:01,0.1,COMPLETE\n"
        "2,2,2.0,2020-05-01 10:00:02.1,0 days 00:00:01,0.2,COMPLETE\n"
    ),
    "ray.csv": (
        "loss,timestamp,done,training_iteration,trial_id,date,time_total_s,hostname,config/lr\n"
        "2.5,1588327260,False,3,7f_00000,2020-05-01_10-01-00,60.5,box,0.1\n"
        "2.0,1588327260,True,3,7f_00001,2020-05-01_10-01-00,60.5,box,0.2\n"
    ),
    "wrapped.csv": "arm,loss\na,\"tensor(2.5, device='cuda:0')\"\nb,np.float64(2.)\n",
    "newest-first.csv": "arm,step,lr,loss\na,2,0,2.5\na,1,0.1,3\nb,10,0,2.0\nb,9,0.2,2.9\n",
    "long.csv": "arm,metric,value\na,loss,2.5\na,acc,26%\nb,acc,0.6\nb,loss,2.0\n",
    "harmless.csv": 'arm,seed,hidden,speed,loss\na,NA,"64,32",110,2.5\nb,NA,"1,2",1.200,2.0\n',
    "index.csv": ",loss\na,2.5\nb,2.0\n",
    "notes.md": (
        "# Notes on loss\n\n| gpu | hours |\n|---|---|\n| x | 1 |\n\nLower is better.\n\n"
        "Arm | Loss ↓\n:--|--:\n`a` | 2.5\nb | **2.0**\n"
    ),
    "nested.jsonl": (
        '{"config": {"lr": 0.1}, "metrics": {"loss": 2.5}}\n'
        '{"config": {"lr": 0.2}, "metrics": {"loss": 2}}'
    ),
    "folds.jsonl": (
        '{"arm": "a", "folds": [{"loss": 3}, {"loss": 2}], "loss": 2.5}\n'
        '{"arm": "b", "folds": [{"loss": 3}, {"loss": 1}], "metrics": {"acc": 1}, "loss": 2}'
    ),
    "holder.json": '{"by": "kim", "runs": [{"arm": "a", "loss": 2.5}, {"arm": "b", "loss": 2}]}',
    "by-arm.json": '{"a": {"loss": 2.5}, "b": {"0": {"loss": 2.0}}}',
    "histories.json": json.dumps(
        [
            {"arm": arm, "epoch": 2, "log": [{"epoch": 1, "loss": 3}, {"epoch": 2, "loss": loss}]}
            for arm, loss in (("a", 2.5), ("b", 2.0))
        ]
    ),
}


@pytest.mark.parametrize("name", EXPORTS)
def test_an_export_is_read_as_it_was_saved(study, name):
    registry = study()
    registry.read(EXPORTS[name], name=name)
    assert registry.losses == [2.5, 2.0]
    assert {key for record in registry.history.records for key in record.results} == {"loss"}
    assert "already there" in registry.read(EXPORTS[name], name=name)
    assert len(registry.history.records) == 2 + (name == "optuna.csv")


def test_no_user_name_or_path_is_published_and_the_card_counts_skipped_rows(study, cards):
    registry = study()
    stray = "2020-05-01 11:00:00,1s,c,odd,LOCAL,/home/kim/t.py,kim,FINISHED,0.3,1.0\n"
    text = EXPORTS["mlflow-ui.csv"] + stray
    assert "line 4: no arm has lr = '0.3'" in registry.refusal(text)
    registry.read(text, "--skip-unplanned")
    for folder in ("registry", "cards"):
        for file in (registry.root / folder).rglob("*.*"):
            assert b"/home/kim" not in file.read_bytes() and b'"kim"' not in file.read_bytes()
    assert [flag.text for flag in flags(registry.history) if flag.kind == "skipped"] == [
        "An import from results.csv skipped 1 row that matched no planned run."
    ]


@pytest.mark.parametrize(("word", "status"), [("crashed", "failed"), ("Running", "stopped")])
def test_a_row_that_did_not_finish_is_an_attempt_until_it_does(study, word, status):
    registry = study()
    text = f"arm,run_id,State,loss\na,1,finished,2.5\nb,2,{word},3.9\n"
    registry.read(text)
    assert registry.roles == [("a seed 0", "counted"), ("b seed 0", status)]
    assert registry.outcomes == {"P1": "unresolved"}
    registry.read(text.replace(f"{word},3.9", "finished,2.0"))
    assert registry.losses == [2.5, 2.0]


def test_the_largest_float_in_an_export_is_infinity(study):
    registry = study()
    registry.read("arm,loss\na,1.7976931348623157e+308\nb,2\n")
    assert [record.status for record in registry.history.records] == ["diverged", "complete"]
    assert registry.outcomes == {"P1": "unresolved"}


@pytest.mark.parametrize("heading", ["params.seed", "config/train.seed", "random_state"])
def test_a_seed_is_found_under_a_prefix_and_stands_for_itself_alone(study, heading):
    registry = study("seeds: [0, 1, 2]")
    registry.read(f"arm,{heading},loss\na,0,2.5\nb,1,2.0\n")
    assert len(registry.history.unrun) == 4


AMBIGUOUS = [
    ("arm,rng,loss\na,0,2.5\nb,1,2", "--seed-key 'rng'", ["--seed-key", "rng"], 2),
    ("arm,State,loss\na,finished,2.5", "--seed all", ["--seed", "all"], 3),
    ("Step,Value\n1,3\n2,2.5", "--arm ARM", ["--arm", "a", "--seed", "1"], 1),
    ("Name,seed,loss\nx=1,0,2.5", "--rename 'x=1=ARM'", ["--rename", "x=1=a"], 1),
    ("arm,seed,loss\nlr0.1,,2.5", "--rename 'lr0.1=ARM'", ["--rename", "lr0.1=a/2"], 1),
    ("arm,seed,val/loss\na,0,2.5", "'loss=val/loss'", ["--column", "loss=val/loss"], 1),
    ("arm,seed,loss,loss\na,0,mse,2.5", "'loss=loss #2'", ["--column", "loss=loss #2"], 1),
    ("arm,a.seed,b.seed,loss\na,0,1,2.5", "--seed-key 'b.seed'", ["--seed-key", "b.seed"], 1),
    ("arm,seed,state,loss\na,0,Ohio,2.5", "--column status=`", ["--column", "status="], 1),
    (
        "arm,seed,lr,loss\na,0,0.2,2.5",
        "its lr is 0.2, but the arm a has 0.1",
        ["--column", "lr="],
        1,
    ),
    ("arm,seed,step,loss\na,0,1,3\na,0,1,2.5", "--repeats join", ["--repeats", "join"], 1),
    ("arm,seed,run_id,loss\na,0,x,2.5\na,0,y,3", "no start times", ["--repeats", "separate"], 1),
    ("arm,seed,created,loss\na,0,1/2/2020,2.5", "--dates dmy", ["--dates", "dmy"], 1),
    ("arm,seed,created,loss\na,0,lately,2.5", "--column started=`", ["--column", "started="], 1),
]


@pytest.mark.parametrize(("text", "advice", "options", "runs"), AMBIGUOUS)
def test_an_ambiguous_file_names_the_option_that_settles_it(study, text, advice, options, runs):
    registry = study("seeds: [0, 1, 2]")
    assert advice in registry.refusal(text)
    registry.read(text, *options)
    assert registry.history.runs("a")[0].results == {"loss": 2.5}
    assert 6 - len(registry.history.unrun) == runs


def test_an_arm_is_matched_across_punctuation_that_a_name_cannot_have(study):
    registry = study(arms="{lr0_1: {}, lr0_2: {lr: 0.2}}")
    assert "unknown arm 'lr0.1*'" in registry.refusal("arm,loss\nlr0.1*,2.5")
    registry.read("Name,loss\nlr0.1,2.5\nlr0.2,2.0", "--arm-key", "name")
    assert registry.losses == [2.5, 2.0]


def test_a_setting_outside_the_factor_that_contradicts_the_plan_is_a_flag(study):
    registry = study()
    registry.read("lr,width,loss\n0.1,64.0,2.5\n0.2,128,2.0")
    (flag,) = [each for each in flags(registry.history) if each.kind.startswith("parameter")]
    assert flag.arms == ("b",) and "width = 128, not 64" in flag.text


def test_the_files_of_one_run_are_put_together(study):
    registry = study("curves: [train_loss]", results="[eval_loss, acc]")
    log = [{"step": 5, "loss": 3, "lr": 0.0}, {"step": 5, "eval_loss": 2.6}]
    log += [{"step": 9, "loss": 2}, {"step": 9, "eval_loss": 2.5}]
    (registry.root / "state.json").write_text(json.dumps({"global_step": 9, "log_history": log}))
    registry.read("acc\n0.9", "state.json", "--arm", "b", "--column", "train_loss=loss")
    run = registry.history.counted("b", 0)
    assert run.results == {"acc": 0.9, "eval_loss": 2.5}
    assert registry.history.evidence(run).curves["train_loss"] == [(5, 3), (9, 2)]


def test_a_long_curve_is_thinned_and_keeps_its_spike_and_its_end(study):
    registry = study()
    rows = "".join(f"{step},{9 if step == 777 else 1 / step}\n" for step in range(1, 8001))
    registry.read(f"step,loss\n{rows}", "--arm", "a")
    evidence = registry.history.evidence(registry.history.counted("a", 0))
    points = evidence.curves["loss"]
    assert (777, 9) in points and points[-1] == (8000, 1 / 8000) and len(points) <= 5000
    assert evidence.thinned == {"curves": {"loss": 8000}}


def test_a_row_finds_its_cell_of_a_grid(study):
    registry = study("grid: {lr: [0.1, 0.2], width: [16, 64]}", arms="null", factor="null")
    registry.read("params_width,params_lr,value\n64,0.2,1\n16,0.2,2\n64,0.1,3\n16,0.1,4")
    assert registry.value("at(width=64).loss") == 2 and registry.value("at(lr=0.2).loss") == 1.5


def test_a_log_that_has_grown_since_it_was_imported_is_no_replication(study):
    registry, text = study(), "Wall time,Step,Value\n1588327200,1,3\n"
    registry.read(text, "--arm", "a")
    output = registry.read(text + "1588327300,2,2.5\n", "--arm", "a", status=2)
    assert "already counts with other figures" in output and "--supersede a/0" in output


def test_a_publication_keeps_the_results_that_other_scales_declare(study):
    registry = study("scales: {own: {results: [loss, acc]}, paper: {source: A paper}}")
    output = registry.read("arm,loss,acc,pid\na,2.5,0.9,7", "--scale", "paper", "--dry-run")
    assert "loss = 2.5, acc = 0.9" in output and "name them: 'pid'" in output


def test_the_half_of_a_job_that_finished_does_not_count_while_the_rest_is_running(study):
    text = "arm,run_id,created,state,_step,loss\na,x,2020-01-01,finished,500,3\n"
    assert "longer second try" in study().refusal(text + "a,y,2020-01-02,running,700,2.7")


def test_start_times_order_the_runs_and_tell_which_came_before_the_lock(study):
    registry = study()
    registry.freeze()
    soon = datetime.now(UTC) + timedelta(hours=1)
    times = [f"{soon + timedelta(minutes=minutes):%Y-%m-%d %H:%M:%S}" for minutes in (2, 1, 0)]
    text = "arm,Start Time,loss\na,{},9\na,{},2.5\nb,{},2\n".format(*times)
    assert "Not pre-registered" not in registry.read(text, "--timezone", "UTC")
    assert [role for _, role in registry.roles] == ["counted", "counted", "replication"]
    assert registry.losses == [2.5, 2] and not registry.verdict.predictions["P1"].post_hoc
    registry.edit("Two arms", "Another title")
    registry.amend()
    assert not registry.verdict.predictions["P1"].post_hoc


def test_runs_from_before_the_lock_leave_its_predictions_post_hoc(study):
    registry = study()
    assert "Not pre-registered, having started before the lock: 2" in registry.read(
        EXPORTS["ray.csv"]
    )
    assert registry.verdict.predictions["P1"].post_hoc
    started = registry.history.counted("a", 0).started
    assert started == datetime(2020, 5, 1, 9, 59, 59, 500_000, tzinfo=UTC)


def test_a_table_of_items_gives_their_mean_and_pairs_them_by_id(study):
    registry = study()
    rows = [("a", 1, "x", 3), ("a", 2, "y", 2), ("b", 2, "y", 1), ("b", 1, "x", 3)]
    text = "arm,item,cluster,loss,prompt\n" + "".join("{},{},{},{},hush\n".format(*r) for r in rows)
    assert "line 6: it repeats the item of line 5" in registry.refusal(text + "b,1,x,0,hush")
    registry.read(text)
    a, b = (registry.history.counted(arm, 0).items["loss"] for arm in "ab")
    assert registry.losses == [2.5, 2.0] and (a.test_set, a.clusters) == (b.test_set, 2)
    assert read_items(registry.folder, b).scores.tolist() == [3, 1]


def test_a_workbook_is_read_from_its_one_sheet_of_results(study):
    registry = study("seeds: [3]")
    rows = [["Final loss"], [], ["Arm", "Run", "Created", "Loss"]]
    rows += [[arm, "Run 3", datetime(2020, 5, 1), loss] for arm, loss in (("a", 2.5), ("b", 2))]

    def save(*sheets):
        dates = {"default_date_format": "d/m/yy"}
        with xlsxwriter.Workbook(registry.root / "book.xlsx", dates) as book:
            book.add_worksheet("Notes").write_row(0, 0, ["who", "kim"])
            for sheet in map(book.add_worksheet, sheets):
                for number, row in enumerate(rows):
                    sheet.write_row(number, 1, row)

    save("Old", "New")
    assert "Choose one with `--sheet 'Old'`" in registry.import_("book.xlsx", status=2)
    assert "2.5" in registry.import_("book.xlsx", "--sheet", "New", "--dry-run")
    save("Only")
    registry.import_("book.xlsx", "--seed-key", "Run", "--timezone", "UTC")
    assert registry.losses == [2.5, 2]
    assert registry.history.counted("a", 3).started == datetime(2020, 5, 1, tzinfo=UTC)
    assert "cannot be read" in registry.read(b"not a zip", name="bad.xlsx", status=2)


def test_an_arm_merged_down_its_seeds_is_on_each_row(study):
    registry = study("seeds: [0, 1]")
    with xlsxwriter.Workbook(registry.root / "book.xlsx") as book:
        sheet = book.add_worksheet()
        for number, row in enumerate([["seed", "loss", "arm"], [0, 3], [1, 2]]):
            sheet.write_row(number, 0, row)
        sheet.merge_range("C2:C3", "a")
    registry.import_("book.xlsx")
    assert registry.value("a.loss") == 2.5


def test_a_missing_reader_is_named_in_one_line(study, monkeypatch):
    monkeypatch.setattr("prespec.importing.readers.table.find_spec", lambda _: None)
    output = study().refusal(b"", name="book.xlsx")
    assert "to read workbooks, run: pip install 'prespec[workbooks]'" in output
