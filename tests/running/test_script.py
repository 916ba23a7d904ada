import json
import shutil
from pathlib import Path

import pytest
from toy_runs import execute, history, toy_workspace

from prespec.errors import BadInput
from prespec.plan.collect import Arguments
from prespec.plan.command import Script, arguments, takes_seed, takes_turns
from prespec.plan.workspace import Workspace
from prespec.verdict import parameters

SCRIPTS = Path(__file__).parents[1] / "scripts"
ECHO = "import json, sys; open(sys.argv[1] + '/argv.json', 'w').write(json.dumps(sys.argv[2:]))"


def script_study(root, script=None, **study):
    toy_workspace(root, **{"entry": None, "factor": [], "arms": {"only": {}}, "files": []} | study)
    if script:
        shutil.copy(SCRIPTS / script, root)
    return root


def test_config_values_are_appended_unless_the_command_places_them():
    config = {"lr": 1e-3, "model": {"sizes": [8, 4]}, "bias": False, "shift": -1e-9, "cap": None}
    assert " ".join(arguments(["fit", "{arm}"], config, {"seed": 3, "arm": "a"})) == (
        "fit a --lr 0.001 --model.sizes 8 4 --bias false --shift=-1e-09 --seed 3"
    )
    placed = ["fit", "lr={lr}", "-s", "{seed}", "{{lr}}", '{"a": 1}']
    assert arguments(placed, config, {"seed": 3}) == [
        "fit",
        "lr=0.001",
        "-s",
        "3",
        "{lr}",
        '{"a": 1}',
    ]


@pytest.mark.parametrize(
    ("how", "line"),
    [
        (
            {"style": "--key=value", "booleans": "python"},
            "--top_k=2 --on=True --off=False --seed=3",
        ),
        ({"style": "key=value", "seed": "run.rng"}, "top_k=2 on=true off=false cap=null run.rng=3"),
        ({"booleans": "flag", "hyphens": True, "seed": False}, "--top-k 2 --on"),
        ({"booleans": "no-flag"}, "--top_k 2 --on --no-off --seed 3"),
        ({"booleans": "number"}, "--top_k 2 --on 1 --off 0 --seed 3"),
    ],
)
def test_a_study_chooses_how_arguments_are_spelt(how, line):
    config = {"top_k": 2, "on": True, "off": False, "cap": None}
    assert arguments(["fit"], config, {"seed": 3}, Arguments(**how)) == ["fit", *line.split()]


def test_a_placed_flag_is_present_or_absent():
    command, how = ["fit", "--use-aug={on}", "{off}", "{on}"], Arguments(booleans="flag")
    assert arguments(command, {"on": True, "off": False}, {}, how) == ["fit", "--use-aug", "--on"]


def test_a_script_may_take_no_seed(tmp_path):
    study = {"command": ["python", "-c", "{lr}"], "seeds": [0, 1], "arguments": {"seed": False}}
    assert not takes_seed(Workspace(script_study(tmp_path, **study)).study("toy").plan)
    assert takes_seed(Script(command=["fit"])) and not takes_seed(Script(command=["fit", "{lr}"]))


@pytest.mark.parametrize(
    ("argument", "more", "turns"),
    [
        ("-v", {}, False),
        ("-v", {"outputs": ["out"]}, True),
        ("-v", {"collect": {"a": {"output": "(.)"}}}, True),
        ("-v", {"collect": {"a": {"output": "(.)"}}, "outputs": []}, False),
        ("--out={dir}", {"collect": {"a": {"file": "{dir}/a.csv"}}}, False),
        ("--out={dir}", {"collect": {"a": {"file": "a.csv"}}, "outputs": []}, True),
    ],
)
def test_runs_take_turns_only_if_they_may_share_a_place(argument, more, turns):
    assert takes_turns(Script(command=["fit", argument], **more)) == turns


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        (["fit", "{lrr}"], "Did you mean 'lr'"),
        (["fit", "{first}", "{seed}"], "must also have {lr}"),
        (["fit", "{lr}"], "must also have {seed}"),
        (["python", "absent.py"], "absent.py is not a file"),
    ],
)
def test_a_command_that_could_not_tell_its_runs_apart_is_refused(tmp_path, command, cause):
    toy_workspace(tmp_path, entry=None, command=command, seeds=[0, 1])
    with pytest.raises(BadInput, match=cause):
        execute(tmp_path)
    assert not Workspace(tmp_path).frozen()


def test_values_reach_the_program_as_text_and_a_silent_one_is_incomplete(tmp_path):
    text = "$(touch owned); `touch owned` {seed} 'quoted'"
    script_study(tmp_path, command=["python", "-c", ECHO, str(tmp_path)], config={"note": text})
    execute(tmp_path)
    assert json.loads((tmp_path / "argv.json").read_text()) == ["--note", text, "--seed", "0"]
    (record,) = history(tmp_path).records
    assert (record.status, record.missing) == ("incomplete", ["loss"])
    assert not (tmp_path / "owned").exists()


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        (["python", "-c", "exit('no data')"], "status 1: no data"),
        (["no-such-program"], "cannot start"),
    ],
)
def test_a_program_that_fails_leaves_a_failed_attempt(tmp_path, command, cause):
    execute(script_study(tmp_path, command=command))
    (record,) = history(tmp_path).records
    assert (record.status, cause in record.reason) == ("failed", True)


def test_what_scikit_learn_autologs_becomes_evidence(tmp_path):
    script_study(
        tmp_path,
        "fit_sklearn.py",
        command=["python", "fit_sklearn.py"],
        config={"depth": 3},
        results=["held_out_accuracy", "training_score"],
        files=["estimator.html"],
    )
    execute(tmp_path)
    past = history(tmp_path)
    (record,) = past.records
    assert record.status == "complete", past.evidence(record).log
    assert 0.7 < record.results["held_out_accuracy"] <= record.results["training_score"]
    assert past.evidence(record).curves["late"] == [(0, 2.0), (1, None), (2, 0.5)]
    assert (record.results["late"], "twice" in record.results) == (0.25, False)
    assert list(record.code.files) == ["fit_sklearn"]
    assert {"scikit-learn", "mlflow"} <= set(record.libraries)
    assert execute(tmp_path).reused == 1


def test_no_logged_value_takes_anothers_place_and_a_lost_factor_does_not_count(tmp_path):
    root = script_study(
        tmp_path / "mes études 100%",
        "log_oddly.py",
        command=["python", "log_oddly.py"],
        config={"augment": False},
        factor=["augment"],
        arms={"plain": {}, "augmented": {"augment": True}},
        collect={"acc": {"metric": "точность"}, "again": {"run": "last"}},
        files=["model.txt"],
    )
    execute(root)
    past = history(root)
    record = past.counted("augmented", 0)
    curves = past.evidence(record).curves
    assert record.results == {
        **{"loss": 60, "stepless": 1, "fractional": 0.75, "again": 2},
        **{"val/acc": 0.9, "val_acc": 0.1, "точность": 0.8, "acc": 0.8, "потери": 5},
    }
    assert curves["loss"] == [(step, step) for step in range(1, 61)]
    assert curves["stepless"] == [(0, 3), (1, 2), (2, 2), (3, 1)]
    assert curves["fractional"] == [(0.25, 0.25), (0.5, 0.5), (0.75, 0.75)]
    assert (curves["val/acc"], curves["val_acc"]) == ([(0, 0.9)], [(0, 0.1)])
    assert record.parameters["augment"] == "True" and "for-the-record" not in str(record)
    (lost,) = [each for each in past.records if each.arm == "plain"]
    assert (lost.status, lost.results, past.counted("plain", 0)) == ("failed", {}, None)
    assert "augment is false in this arm, but the script logged augment = True" in lost.reason


def test_what_the_hugging_face_trainer_reports_becomes_evidence(tmp_path):
    steps = {"max_steps": 20, "logging_steps": 5, "eval_steps": 10, "eval_strategy": "steps"}
    script_study(
        tmp_path,
        "fit_trainer.py",
        command=["python", "fit_trainer.py", "--output_dir", "{dir}", "--report_to", "mlflow"],
        config={"learning_rate": 0.02, "save_strategy": "no", **steps},
        results=["eval_loss"],
        files=["model.safetensors"],
    )
    execute(tmp_path)
    past = history(tmp_path)
    (record,) = past.records
    assert record.status == "complete", past.evidence(record).log
    curves = past.evidence(record).curves
    assert record.parameters["learning_rate"] == "0.02" and not list(parameters.flags(past))
    assert [step for step, _ in curves["loss"]] == [5, 10, 15, 20]
    assert record.results["eval_loss"] == curves["eval_loss"][-1][1] < curves["loss"][0][1]
