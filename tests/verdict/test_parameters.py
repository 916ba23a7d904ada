import time
from datetime import datetime

import pytest
from warmup_registry import STUDY, WarmupRegistry

from prespec.plan.matching import agrees, contradictions
from prespec.verdict import parameters


@pytest.mark.parametrize(
    ("value", "same", "other", "unclear"),
    [
        (
            1e-3,
            ["0.001", "1E-3", "0,001", "0.0010000000474974513"],
            ["0.002", "0", "None"],
            ["auto"],
        ),
        (12000, ["12000.0", "12,000", "1.2e4", 12000], ["12001", "12"], []),
        (False, ["False", "false", "0", "no"], ["True", "1"], ["off?"]),
        (None, ["None", "null", ""], [], ["0.5"]),
        ([8, 4], ["[8, 4]", "(8, 4)", "8,4", "8 4", "['8', '4']"], ["[8]", "[4, 8]"], []),
        ("adam", ["Adam", "Optimizer.ADAM", "Adam(lr=1)", "['adam']"], ["adamw", "sgd"], ["<f>"]),
        ("data/a.csv", ["./data/a.csv", "/home/x/data/a.csv"], ["data/b.csv"], ["***secret***"]),
        ("1e-3", ["0.001"], ["0.01"], []),
    ],
)
def test_a_value_is_known_however_a_program_prints_it(value, same, other, unclear):
    expected = [True] * len(same) + [False] * len(other) + [None] * len(unclear)
    assert [agrees(value, found) for found in same + other + unclear] == expected


def test_a_key_is_looked_for_under_the_name_that_the_command_gives_it():
    logged = {"rate": "0.5", "lr": "0.1", "optim/decay": "1"}
    config = {"lr": 0.1, "optim.decay": 0, "unlogged": 1}
    assert contradictions(config, logged, {"lr": "rate"}) == {
        "lr": "rate",
        "optim.decay": "optim/decay",
    }


def flags_of(root, logged, study=STUDY, seeds=(0,)):
    registry = WarmupRegistry(root, study)
    for arm, steps in (("cold", 0), ("long", 50)):
        for seed in seeds:
            registry.run(arm, seed, parameters=logged(arm, steps, seed))
    return list(parameters.flags(registry.history))


@pytest.mark.parametrize("seeds", [(0,), (0, 1)])
def test_what_comes_from_a_runs_folder_name_seed_time_or_factor_is_passed_over(tmp_path, seeds):
    def logged(arm, steps, seed):
        return {
            "lr": "0.001",
            "warmup_steps": str(steps),
            "num_warmup": f"{steps}.0",
            "tag": f"warm{steps}",
            "title": f"{arm}-{seed}",
            "run_name": f"brave-owl-{steps + 7}",
            "weights": f"{{dir}}/{steps + 7}",
            "board": f"runs/2026-01-02_10-11-{steps + 7}",
            "day": f"{datetime.now():%Y%m%d}-{steps + 7}",
            "clock": str(time.time() + steps + 7),
            "data_seed": str(steps + seed + 7),
            "callback": f"<Stop object at 0x7f{steps + 7}>",
            "token": "***secret***" if steps else "None",
        }

    assert flags_of(tmp_path, logged, seeds=seeds) == []


def test_a_parameter_that_contradicts_the_config_is_a_flag(tmp_path):
    (flag,) = flags_of(tmp_path, lambda arm, steps, _: {"lr": "0.01" if steps else "1e-3"})
    assert (flag.kind, flag.arms) == ("parameter-contradicts", ("long",))
    assert "long logged lr = 0.01, not 0.001" in flag.text


def test_a_parameter_that_differs_between_arms_is_a_flag_until_a_reason_is_declared(tmp_path):
    def logged(arm, steps, seed):
        return {"batch_size": "64" if steps else "32"}

    (flag,) = flags_of(tmp_path / "silent", logged, seeds=(0, 1))
    assert flag.kind == "parameter-differs" and "batch_size (32 in cold, 64 in long)" in flag.text
    declared = STUDY.replace("steps: 50}", "steps: 50, unshared: {batch_size: It fits.}}")
    assert flags_of(tmp_path / "declared", logged, declared) == []


@pytest.mark.parametrize("values", [("m-2024-05-13", "m-2024-08-06"), ("20000101", "1700000000")])
def test_a_value_that_only_looks_like_a_time_is_still_compared(tmp_path, values):
    (flag,) = flags_of(tmp_path, lambda arm, steps, _: {"base": values[bool(steps)]})
    assert values[0] in flag.text
