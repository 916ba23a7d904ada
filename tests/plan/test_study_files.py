import pytest
from warmup_registry import STUDY, WarmupRegistry

from prespec.errors import BadInput

CLAIM = "long.loss < cold.loss"


@pytest.fixture
def registry(tmp_path):
    return WarmupRegistry(tmp_path)


def test_an_exponent_is_a_number_and_a_date_is_text(registry):
    registry.edit("lr: 1e-3", "lr: 1e-3, since: 2024-01-31, decay: no")
    config = registry.plan.arms["long"].config
    assert config == {"lr": 0.001, "since": "2024-01-31", "decay": "no", "warmup_steps": 50}


@pytest.mark.parametrize(
    ("old", "new", "line", "cause"),
    [
        ("seeds:", "seed:", 9, "unknown key 'seed'. Did you mean 'seeds'?"),
        ("results:", "reslts:", 10, "Did you mean 'results'?"),
        ("says: It", "say: It", 16, "Did you mean 'says'?"),
        ("  long: {", "  short: {", 8, "duplicate key 'short', first on line 7"),
        ("It hardly", "Well, it hardly", 16, "put quotes around text that has a comma"),
        (CLAIM, "min(long.loss, short.loss) < 1", 15, "put quotes around text that has a comma"),
        ("lr: 1e-3", "api_key: abc", 3, "looks like a secret"),
        ("lr: 1e-3", "store: 'https://me:pw@example.org'", 3, "looks like a secret"),
        ("title: Does", "title:\xa0Does", 1, "no-break space"),
        ("p: 0.7", "p: 1.2", 15, "less than or equal to 1"),
        ("p: 0.7", "p: 70%", 15, "valid number"),
        ("p: 0.7", "p: .nan", 15, "finite"),
        (CLAIM, "lnog.loss < cold.loss", 15, "unknown arm 'lnog'. Did you mean 'long'?"),
        (CLAIM, "long.los < cold.loss", 15, "Did you mean 'loss'?"),
        (CLAIM, "long.loss", 15, "expected one true or false"),
        (CLAIM, "arms.loss < 3", 15, "all(...) or any(...)"),
        (CLAIM, "1 < 2", 15, "reads no result"),
        (CLAIM, "long.loss = cold.loss", 15, "not in the claim language"),
        (CLAIM, "long.loss and cold.loss", 15, "needs one true or false"),
        (CLAIM, "rand() < cold.loss", 15, "unknown function 'rand'"),
        (CLAIM, "__import__('os').getpid() > cold.loss", 15, "not in the claim language"),
        (CLAIM, "cold.loss.real < 1", 15, "not in the claim language"),
        (CLAIM, "cold.loss < " + "-" * 200 + "1", 15, "levels of nesting"),
        (CLAIM, "cold.loss < " + "1 + " * 600 + "1", 15, "2000 characters"),
        ("voids: [P1]", "voids: [P3]", 12, "unknown prediction 'P3'"),
        ("warmup_steps: 50", "warmup_steps: 50, lr: 0.1", 8, "long has 0.1 where config has 0.001"),
        ("warmup_steps: 50", "warmup_step: 50", 8, "factor is [warmup_steps]"),
        ("warmup_steps: 50", "lr: 0.1, unshared: {lr: ''}", 8, "needs a reason"),
        ("factor: [warmup_steps]", "factor: [warmup]", 4, "Did you mean 'warmup_steps'?"),
        ("cold: {}", "cold: {parent: cold}", 6, "descend from itself"),
        ("cold: {}", "cold: {}\n  ../up: {}", 7, "not a name"),
        ("cold: {}", "cold: {}\n  Cold: {}", 7, "letter case"),
        ("cold: {}", "cold: {}\n  RESULT: {}", 7, "reserved"),
        ("seeds: [0, 1, 2]", "seeds: [0, 0]", 9, "listed twice"),
        ("entry: warmup:run", "entry: warmup.py", 2, "module:function"),
        ("title: Does", "title: !!python/name:os.system Does", 1, "constructor"),
        ("title: Does", "title: {{ x }}\nquestion: Does", 1, "quote"),
        ("  cold: {}", "\tcold: {}", 6, "cannot start any token"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_bad_input_gets_its_file_line_and_cause(registry, old, new, line, cause):
    registry.edit(old, new)
    for command in ("check", "freeze"):
        result = registry.cli(command, "warmup")
        assert result.exit_code == 2
        assert f"registry/warmup/study.yaml:{line}: " in result.stderr
        assert cause in result.stderr
    assert not registry.folder.exists()


def laughs(levels):
    rows = [f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]" for n in range(1, levels)]
    return "\n".join(["a0: &a0 [x]", *rows])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (STUDY + "#" * 300_000, "256 KiB"),
        ("a: " + "[" * 5000 + "]" * 5000, "limit of 32"),
        ("a: &a [*a]", "limit of 32"),
        (laughs(12), "100,000 values"),
    ],
    ids=["size", "nesting", "cycle", "aliases"],
)
def test_a_file_past_a_limit_is_refused(tmp_path, text, cause):
    with pytest.raises(BadInput, match=cause):
        WarmupRegistry(tmp_path, text).freeze()


def test_a_file_saved_on_windows_gives_the_same_plan(registry):
    plan = registry.plan
    registry.file.write_bytes(STUDY.replace("\n", "\r\n").encode("utf-8-sig"))
    assert registry.plan == plan
    registry.file.write_bytes(STUDY.replace("-up", "–up").encode("cp1252"))
    assert "save it as UTF-8" in registry.cli("check", "warmup").stderr


def test_an_arm_inherits_from_its_parent_and_may_declare_an_exception(registry):
    registry.edit(
        "long: {warmup_steps: 50}", "long: {parent: short, lr: 1, unshared: {lr: Tuned.}}"
    )
    assert registry.plan.arms["long"].config == {"lr": 1, "warmup_steps": 10}
    assert "not shared, lr: Tuned." in registry.cli("check", "warmup").stdout


def test_a_mapping_with_another_type_replaces_its_parents(registry):
    registry.edit("lr: 1e-3", "model: {type: a, wells: 4}")
    registry.edit("factor: [", "factor: [model, ")
    registry.edit("{warmup_steps: 10}", "{model: {width: 2}}")
    registry.edit("{warmup_steps: 50}", "{model: {type: b, heads: 2}}")
    models = [arm.config["model"] for arm in registry.plan.arms.values()]
    assert models[1:] == [{"type": "a", "wells": 4, "width": 2}, {"type": "b", "heads": 2}]


def test_a_scale_overrides_and_drops_and_its_faults_point_into_it(tmp_path):
    scales = """\
scales:
  laptop:
  smoke: {config: {lr: null}, seeds: [7], arms: {short: null}, predictions: {P2: null}}
  broken:
    predictions: {P1: {p: 3}}
"""
    workspace = WarmupRegistry(tmp_path, STUDY + scales).workspace
    assert len(workspace.study("warmup").plan.runs) == 9
    smoke = workspace.study("warmup", "smoke").plan
    assert (smoke.runs, list(smoke.predictions)) == ([("cold", 7), ("long", 7)], ["P1"])
    assert smoke.config == {"lr": None, "warmup_steps": 0}
    with pytest.raises(BadInput, match=r"yaml:21: scales.broken.predictions.P1.p"):
        workspace.study("warmup", "broken")
    with pytest.raises(BadInput, match="Did you mean 'smoke'"):
        workspace.study("warmup", "smok")


def test_a_study_name_cannot_reach_outside_the_registry(registry):
    result = registry.cli("freeze", "../registry/warmup")
    assert (result.exit_code, "unknown study" in result.stderr) == (2, True)


@pytest.mark.parametrize(
    ("scales", "chosen"),
    [("smoke, laptop, standard", "standard"), ("smoke, laptop", "laptop"), ("smoke, paper", None)],
)
def test_at_standard_a_study_that_lacks_it_runs_at_laptop(tmp_path, scales, chosen):
    registry = WarmupRegistry(tmp_path, f"{STUDY}scales: {{{scales}}}\n")
    (tmp_path / "params.yaml").write_text("scale: standard")
    assert registry.workspace.pipeline_scale("warmup") == chosen
