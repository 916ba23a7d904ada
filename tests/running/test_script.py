import json
import shutil
from pathlib import Path

import pytest
from toy_runs import execute, history, toy_workspace

from prespec.errors import BadInput
from prespec.plan.command import arguments
from prespec.plan.workspace import Workspace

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
    assert [step for step, _ in curves["loss"]] == [5, 10, 15, 20]
    assert record.results["eval_loss"] == curves["eval_loss"][-1][1] < curves["loss"][0][1]
